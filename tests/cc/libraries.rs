//! Programs that call CUDA's libraries.

use crate::support::folder::{Folder, assert_has};
use crate::support::install_stand_in_driver;

const BUILD_SAMPLE: &str = r#"ferry -Werror "$REPOSITORY/samples/libraries/cublas.c" -I"$CUDA_HOME/include""#;

#[test]
fn the_sample_links_to_cublas_and_runs_without_a_gpu() {
    let libraries = r#""$CUDA_HOME/lib:$CUDA_HOME/lib64""#;
    let script = format!(
        "export LIBRARY_PATH={libraries} LD_LIBRARY_PATH={libraries}; {BUILD_SAMPLE} -l:libcublas.so.13; ./a.out"
    );
    assert_eq!(Folder::with(&[]).run(&script), "no GPU: 0 of 9216 elements are wrong\n");
}

#[test]
fn dependences_order_the_stream_of_a_library() {
    let folder = Folder::with(&[]);
    install_stand_in_driver(&folder.path("")).unwrap();
    let script = format!(
        r#"{BUILD_SAMPLE} "$REPOSITORY/tests/cc/fake_cublas.c" -L. -l:libcuda.so.1
        LD_LIBRARY_PATH=. FERRY_DEVICE=gpu ./a.out"#
    );
    assert_eq!(folder.run(&script), "cuBLAS: 0 of 9216 elements are wrong\n");
}

#[test]
fn a_destroyed_object_is_an_error() {
    let source = "#include <omp.h>
        int main(void) {
          omp_interop_t object, copy;
        #pragma omp interop init(targetsync: object)
          copy = object;
        #pragma omp interop destroy(object)
        #pragma omp interop use(copy)
        }";
    let folder = Folder::with(&[("a.c", source)]);
    install_stand_in_driver(&folder.path("")).unwrap();
    let stopped = folder.expect("ferry a.c; LD_LIBRARY_PATH=. FERRY_DEVICE=gpu ./a.out", 1);
    assert_has(&stopped.stderr, "a.c:7");
    assert_has(&stopped.stderr, "has been destroyed");
}
