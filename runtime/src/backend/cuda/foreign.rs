//! The CUDA handles that `interop` lends to the program.

use cust::context::ContextHandle;
use cust::stream::{Stream, StreamFlags};

use super::Gpu;
use super::driver::Checked;
use crate::error::Result;

pub struct Foreign {
    gpu: &'static Gpu,
    /// Only the program puts work in it.
    stream: Option<Stream>,
}

/// Each method that can fail leaves the context current, so that a library's next call is for this GPU.
impl Foreign {
    pub fn new(gpu: &'static Gpu, has_stream: bool) -> Result<Self> {
        gpu.make_current()?;
        let stream = || gpu.with_room(|| Stream::new(StreamFlags::DEFAULT, None).checked());
        Ok(Self { gpu, stream: has_stream.then(stream).transpose()? })
    }

    /// A `CUdevice`, which is also the number that CUDA's runtime takes.
    pub fn device(&self) -> isize {
        self.gpu.properties.device.as_raw() as isize
    }

    pub fn context(&self) -> Option<usize> {
        self.gpu.context.get().map(|context| context.get_inner() as usize)
    }

    pub fn stream(&self) -> Option<usize> {
        self.stream.as_ref().map(|stream| stream.as_inner() as usize)
    }

    pub fn wait(&self) -> Result<()> {
        self.gpu.make_current()?;
        Ok(self.stream.iter().try_for_each(|stream| stream.synchronize().checked())?)
    }
}
