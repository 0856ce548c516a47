//! Typed buffers and arguments on a simulated device.

use ferry_simulator::{Device, Kernel};

pub trait Scalar: Copy {
    fn to_bytes(self) -> impl IntoIterator<Item = u8>;
    fn from_bytes(bytes: &[u8]) -> Self;
}

macro_rules! scalars {
    ($($ty:ty),*) => {$(
        impl Scalar for $ty {
            fn to_bytes(self) -> impl IntoIterator<Item = u8> {
                self.to_le_bytes()
            }
            fn from_bytes(bytes: &[u8]) -> $ty {
                <$ty>::from_le_bytes(bytes.try_into().unwrap())
            }
        }
    )*};
}

scalars!(u8, u32, u64, f32, f64);

pub trait Buffers {
    fn upload<T: Scalar>(&self, values: &[T]) -> u64;
    /// Poisoned room for `count` values.
    fn room<T>(&self, count: usize) -> u64;
    fn download<T: Scalar>(&self, address: u64, count: usize) -> Vec<T>;
}

impl Buffers for Device {
    fn upload<T: Scalar>(&self, values: &[T]) -> u64 {
        let address = self.room::<T>(values.len());
        self.write(address, &Vec::from_iter(values.iter().flat_map(|value| value.to_bytes()))).unwrap();
        address
    }

    fn room<T>(&self, count: usize) -> u64 {
        self.allocate((count * size_of::<T>()) as u64).unwrap()
    }

    fn download<T: Scalar>(&self, address: u64, count: usize) -> Vec<T> {
        let mut bytes = vec![0; count * size_of::<T>()];
        self.read(address, &mut bytes).unwrap();
        bytes.chunks(size_of::<T>()).map(T::from_bytes).collect()
    }
}

/// Each argument is cut to its parameter's size.
pub fn params(kernel: &Kernel, arguments: &[u64]) -> Vec<u8> {
    assert_eq!(kernel.params.len(), arguments.len());
    let mut bytes = vec![0; kernel.param_bytes()];
    for (param, argument) in kernel.params.iter().zip(arguments) {
        bytes[param.offset..][..param.size].copy_from_slice(&argument.to_le_bytes()[..param.size]);
    }
    bytes
}
