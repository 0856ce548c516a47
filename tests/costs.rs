//! A kernel pays only for what it does itself.

mod support;

use support::ptx::{Resources, assemble};
use support::{ferry, scratch, succeed};

#[track_caller]
fn kernels(program: &str, options: &[&str]) -> Vec<Resources> {
    let folder = scratch();
    let (source, ptx) = (format!("tests/programs/sharing/{program}.c"), folder.path().join("a.ptx"));
    succeed(ferry().args(["build", "--emit=ptx", &source]).args(options).arg("-o").arg(&ptx)).unwrap();
    let mut kernels = assemble(&ptx).unwrap();
    kernels.sort_by_key(|it| (it.kernel.len(), it.kernel.clone()));
    kernels
}

#[test]
fn a_kernel_does_not_pay_for_its_neighbour() {
    for mode in ["--mode=auto", "--mode=generic"] {
        let (both, alone) = (kernels("two_kernels", &[mode]), kernels("two_kernels", &[mode, "-DALONE"]));
        assert_eq!((both.len(), &both[..1]), (2, &alone[..]));
    }
}

#[test]
fn an_unwritten_firstprivate_array_is_not_copied_for_each_thread() {
    let first = &kernels("unwritten_firstprivate", &[])[0];
    assert_eq!((first.stack_bytes, first.shared_bytes), (0, 0));
}
