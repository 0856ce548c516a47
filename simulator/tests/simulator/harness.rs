//! What the tests share: a device with a module, and a frame for short kernels.

use crate::buffers::{Buffers, params};
use ferry_simulator::{Config, Counts, Device, Fault, Module};
use std::sync::{Arc, Mutex};

pub struct Rig {
    pub device: Device,
    pub module: Module,
    printed: Arc<Mutex<Vec<u8>>>,
}

impl Rig {
    pub fn new(ptx: &str) -> Rig {
        Rig::with(Config::default(), ptx)
    }

    pub fn with(config: Config, ptx: &str) -> Rig {
        let printed = Arc::<Mutex<Vec<u8>>>::default();
        let sink = Arc::clone(&printed);
        let device = Device::new(config, move |text| sink.lock().unwrap().extend(text));
        let module = device.load(ptx).unwrap_or_else(|error| panic!("{error}"));
        Rig { device, module, printed }
    }

    pub fn launch(
        &self,
        name: &str,
        teams: usize,
        threads: usize,
        arguments: &[u64],
    ) -> Result<Counts, Fault> {
        let kernel = self.module.kernel(name).unwrap();
        self.device.launch(kernel, [teams as u32, 1, 1], [threads as u32, 1, 1], &params(kernel, arguments))
    }

    pub fn printed(&self) -> String {
        String::from_utf8(self.printed.lock().unwrap().clone()).unwrap()
    }

    /// Runs the kernel of [`kernel`], and returns each thread's `%result`.
    pub fn results(&self, teams: usize, threads: usize) -> Result<(Vec<u32>, Counts), Fault> {
        let (out, data) = (self.device.room::<u32>(teams * threads), self.device.upload(&[0u32; DATA_WORDS]));
        let counts = self.launch("test", teams, threads, &[out, data])?;
        Ok((self.device.download(out, teams * threads), counts))
    }
}

pub const HEADER: &str = ".version 7.8\n.target sm_90\n.address_size 64\n";
pub const DATA_WORDS: usize = 1024;
/// The instructions that [`kernel`] puts round a body.
pub const FRAME_INSTRUCTIONS: u64 = 10;

/// A module with a kernel `test`. Its body can use `%thread`, `%team` and `%data`, which points at zeroed
/// words, and leaves a word in `%result`. It may jump to `end`.
pub fn kernel(declarations: &str, body: &str) -> String {
    format!(
        "{HEADER}{declarations}
        .visible .entry test(.param .u64 out, .param .u64 data) {{
            .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<8>, %thread, %team, %result, %index;
            .reg .b64 %rd<8>, %data, %out;
            mov.u32 %thread, %tid.x; mov.u32 %team, %ctaid.x; mov.u32 %result, 0;
            ld.param.u64 %data, [data];
            {body}
        end:
            mov.u32 %index, %ntid.x; mad.lo.u32 %index, %team, %index, %thread;
            ld.param.u64 %out, [out]; mad.wide.u32 %out, %index, 4, %out;
            st.global.u32 [%out], %result;
            ret;
        }}"
    )
}

pub fn results(declarations: &str, body: &str, threads: usize) -> Vec<u32> {
    Rig::new(&kernel(declarations, body)).results(1, threads).unwrap_or_else(|fault| panic!("{fault}")).0
}

pub fn fault(declarations: &str, body: &str, threads: usize) -> Fault {
    Rig::new(&kernel(declarations, body)).results(1, threads).expect_err("the kernel should fault")
}

pub fn each_thread(threads: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..threads).map(value).collect()
}
