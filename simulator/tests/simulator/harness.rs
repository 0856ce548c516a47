//! What the tests share: a device with typed buffers, and a frame for short kernels.

use ferry_simulator::{Config, Counts, Device, Fault, Module};
use std::sync::{Arc, Mutex};

pub trait Scalar: Copy {
    fn to_bytes(self) -> Vec<u8>;
    fn from_bytes(bytes: &[u8]) -> Self;
}

macro_rules! scalars {
    ($($ty:ty),*) => {$(
        impl Scalar for $ty {
            fn to_bytes(self) -> Vec<u8> {
                self.to_le_bytes().to_vec()
            }
            fn from_bytes(bytes: &[u8]) -> $ty {
                <$ty>::from_le_bytes(bytes.try_into().unwrap())
            }
        }
    )*};
}

scalars!(u8, u32, i32, u64, f32, f64);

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

    pub fn upload<T: Scalar>(&self, values: &[T]) -> u64 {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_bytes()).collect();
        let address = self.device.allocate(bytes.len() as u64).unwrap();
        self.device.write(address, &bytes).unwrap();
        address
    }

    /// Poisoned room for `count` values.
    pub fn room<T>(&self, count: usize) -> u64 {
        self.device.allocate((count * size_of::<T>()) as u64).unwrap()
    }

    pub fn download<T: Scalar>(&self, address: u64, count: usize) -> Vec<T> {
        let mut bytes = vec![0; count * size_of::<T>()];
        self.device.read(address, &mut bytes).unwrap();
        bytes.chunks(size_of::<T>()).map(T::from_bytes).collect()
    }

    /// Each argument is cut to its parameter's size.
    pub fn launch_2d(
        &self,
        name: &str,
        grid: [u32; 2],
        block: [u32; 2],
        arguments: &[u64],
    ) -> Result<Counts, Fault> {
        let kernel = self.module.kernel(name).unwrap();
        assert_eq!(kernel.params.len(), arguments.len());
        let mut params = vec![0; kernel.param_bytes()];
        for (param, argument) in kernel.params.iter().zip(arguments) {
            params[param.offset..][..param.size].copy_from_slice(&argument.to_le_bytes()[..param.size]);
        }
        self.device.launch(kernel, [grid[0], grid[1], 1], [block[0], block[1], 1], &params)
    }

    pub fn launch(
        &self,
        name: &str,
        teams: usize,
        threads: usize,
        arguments: &[u64],
    ) -> Result<Counts, Fault> {
        self.launch_2d(name, [teams as u32, 1], [threads as u32, 1], arguments)
    }

    pub fn printed(&self) -> String {
        String::from_utf8(self.printed.lock().unwrap().clone()).unwrap()
    }

    /// Runs the kernel of [`kernel`], and returns each thread's `%result`.
    pub fn results(&self, teams: usize, threads: usize) -> Result<(Vec<u32>, Counts), Fault> {
        let (out, data) = (self.room::<u32>(teams * threads), self.upload(&[0u32; DATA_WORDS]));
        let counts = self.launch("test", teams, threads, &[out, data])?;
        Ok((self.download(out, teams * threads), counts))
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
