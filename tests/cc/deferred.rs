//! `nowait` where a test program cannot see it: in the driver's calls, and beside code from other compilers. No statistics
//! are asked for here, so constructs are queued on the GPU.

use crate::support::folder::{Folder, assert_has};
use crate::support::install_stand_in_driver;

const ON_GPU: &str = "LD_LIBRARY_PATH=. FERRY_DEVICE=gpu STAND_IN_GPUS=2";
const CHAINS: &str = r#"#include <stdio.h>
    #include <stdlib.h>
    int v[4][100];
    int main(int argc, char **argv) {
      puts("started");
    #pragma omp target data map(alloc: v)
      {
        for (int row = 0; row < 4; row++) {
    #pragma omp target update to(v[row:1]) nowait depend(out: v[row])
          for (int step = 0; step < atoi(argv[1]); step++) {
    #pragma omp target nowait depend(inout: v[row]) depend(in: v[0])
            v[row][0] += v[0][1] + 1;
          }
    #pragma omp target update from(v[row:1]) nowait depend(in: v[row])
        }
    #pragma omp taskwait
      }
      printf("%d\n", v[3][0]);
    }"#;
/// It is slow enough to be still running when its caller goes on.
const STARTER: &str = "void start(int *v) {
    #pragma omp target teams distribute parallel for nowait map(v[:200000]) depend(out: v[0])
      for (int i = 0; i < 200000; i++) v[i]++;
    }";

fn with_driver(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(files);
    install_stand_in_driver(&folder.path("")).unwrap();
    folder
}

#[test]
fn dependences_on_a_gpu_need_no_waits() {
    let script = format!("ferry a.c; STAND_IN_LOG=1 {ON_GPU} ./a.out 50");
    let folder = with_driver(&[("a.c", CHAINS)]);
    let run = folder.expect(&script, 0);
    assert_eq!(run.stdout, "started\n50\n");
    assert_eq!(run.stderr.matches("Synchronize").count(), 1);
    // These are more constructs than a thread keeps.
    assert_eq!(folder.run(&format!("{ON_GPU} ./a.out 3000")), "started\n3000\n");
}

#[test]
fn queued_programs_are_right() {
    for name in
        ["random_graphs_on_present_data", "mappings_keep_their_order", "every_wait", "beside_the_host"]
    {
        with_driver(&[])
            .run(&format!(r#"ferry "$REPOSITORY/tests/programs/deferred/{name}.c"; {ON_GPU} ./a.out"#));
    }
}

#[test]
fn chunks_that_fit_only_one_by_one_take_turns() {
    let source = "enum { SIZE = 20 << 20 };
        char v[6][SIZE];
        int main(void) {
          for (int i = 0; i < 6; i++) {
        #pragma omp target nowait map(v[i:1])
            v[i][SIZE - 1] = i;
          }
        #pragma omp taskwait
          return v[5][SIZE - 1] != 5;
        }";
    with_driver(&[("a.c", source)]).run(&format!("ferry a.c; STAND_IN_MEMORY=33554432 {ON_GPU} ./a.out"));
}

#[test]
fn a_failure_of_any_driver_call_is_an_error() {
    let folder = with_driver(&[("a.c", CHAINS)]);
    let calls =
        folder.expect(&format!("ferry a.c; STAND_IN_LOG=1 {ON_GPU} ./a.out 1"), 0).stderr.lines().count();
    let script = format!(
        "for call in $(seq {calls}); do STAND_IN_FAIL_AT=$call {ON_GPU} timeout 20 ./a.out 1 2> error | xargs echo -n
         echo \" $(grep -c error: error)\"; done || true"
    );
    // The number of calls varies a little with the threads' timing.
    let runs = folder.run(&format!("set +e; {script}"));
    assert!(runs.lines().all(|run| run == "started 1" || run == "started 1 0"), "{runs}");
    assert!(runs.lines().filter(|run| *run == "started 1").count() > calls / 2, "{runs}");
}

#[test]
fn a_fault_names_its_kernel_and_not_the_wait() {
    let source = "int v[4];
        int main(void) {
          int *wild = 0;
        #pragma omp target data map(v)
          {
        #pragma omp target nowait depend(out: v)
            v[0] = *wild;
        #pragma omp target update from(v) nowait depend(in: v)
        #pragma omp taskwait
          }
        }";
    let folder = with_driver(&[("a.c", source)]);
    assert_has(
        &folder.expect(&format!("ferry a.c; {ON_GPU} ./a.out"), 1).stderr,
        "a.c:6: error: a kernel faulted",
    );
    assert_has(&folder.expect("FERRY_DEVICE=sim ./a.out", 1).stderr, "the target region at a.c:6");
}

#[test]
fn the_waits_of_other_compilers_hold() {
    let main = "#include <assert.h>
        void start(int *);
        int v[200000];
        void try_waits(int before) {
          start(v);
        #pragma omp taskwait
          assert(v[199999] == before + 1);
          start(v);
        #pragma omp task depend(inout: v[0])
          v[199999] += 1;
          start(v);
        #pragma omp for schedule(dynamic)
          for (int i = 0; i < 1; i++) {}
          assert(v[199999] == before + 4);
        }
        int main(void) {
          try_waits(0);
        #pragma omp parallel num_threads(1)
          try_waits(4);
        }";
    Folder::with(&[("main.c", main), ("start.c", STARTER)]).run(
        "export FERRY_DEVICE=sim LD_LIBRARY_PATH=.; gcc -fopenmp -c main.c; ferry -shared -fPIC start.c -o libstart.so
        ferry main.o start.c; ./a.out
        gcc main.o -L. -lstart -lgomp; ./a.out
        gcc main.o -lgomp -L. -lstart; ./a.out",
    );
}

#[test]
fn the_taskloops_and_task_reductions_of_gcc_keep_their_order() {
    let main = "#include <assert.h>
        #include <unistd.h>
        void start(int *);
        int v[2][200000], sum;
        int main(int argc, char **argv) {
        #pragma omp taskloop
          for (int i = 0; i < 2; i++) start(v[i]);
          assert(v[1][199999] == 1);
        #pragma omp taskloop
          for (unsigned long long i = 0; i <= argc; i++) start(v[i]);
          assert(v[1][199999] == 2);
        #pragma omp taskloop reduction(+: sum)
          for (int i = 0; i < 4; i++) sum += i;
        #pragma omp task depend(out: v[0][0])
          v[0][0] = sum;
          start(v[0]);
          usleep(200000);
        #pragma omp taskwait
          assert(v[0][0] == 7);
        }";
    Folder::with(&[("main.c", main), ("start.c", STARTER)])
        .run("gcc -fopenmp -c main.c; ferry main.o start.c; FERRY_DEVICE=sim ./a.out");
}

/// Builds `a.out`, which must print the same on the simulator and on a GPU.
fn assert_prints(files: &[(&str, &str)], build: &str, expected: &str) {
    let script = format!("{build}; FERRY_DEVICE=sim timeout 60 ./a.out; {ON_GPU} timeout 60 ./a.out");
    assert_eq!(with_driver(files).run(&script), expected.repeat(2));
}

#[test]
fn a_constructor_may_wait_inside_dlopen() {
    let library = r#"#include <stdio.h>
        __attribute__((constructor)) static void start(void) {
          int x = 40;
        #pragma omp target enter data nowait map(to: x)
          for (int i = 0; i < 2; i++) {
        #pragma omp target nowait map(x) depend(inout: x)
            x++;
          }
        #pragma omp target exit data nowait map(from: x)
        #pragma omp taskwait
          printf("%d\n", x);
        }"#;
    let main = r#"#include <dlfcn.h>
        int main(void) {
        #ifdef HAS_WORKERS
        #pragma omp target nowait
          {}
        #pragma omp taskwait
        #endif
          return !dlopen("./library.so", RTLD_NOW);
        }"#;
    for compiler in ["gcc", "ferry -DHAS_WORKERS"] {
        let build = format!("ferry -shared -fPIC library.c -o library.so; {compiler} main.c");
        assert_prints(&[("library.c", library), ("main.c", main)], &build, "42\n");
    }
}

#[test]
fn a_constructor_may_simulate_several_teams_inside_dlopen() {
    let library = r#"#include <stdio.h>
        __attribute__((constructor)) static void start(void) {
          int x = 0;
        #pragma omp target teams distribute num_teams(4) reduction(+: x)
          for (int i = 0; i < 42; i++) x++;
          printf("%d\n", x);
        }"#;
    let main = "#include <dlfcn.h>\nint main(void) { return !dlopen(\"./library.so\", RTLD_NOW); }";
    let script =
        "ferry -shared -fPIC library.c -o library.so; gcc main.c; FERRY_DEVICE=sim timeout 60 ./a.out";
    assert_eq!(Folder::with(&[("library.c", library), ("main.c", main)]).run(script), "42\n");
}

#[test]
fn exit_neither_waits_for_new_constructs_nor_loses_them() {
    let source = r#"#include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        _Atomic int count;
        void *keep_deferring(void *unused) {
          for (;; count++) {
        #pragma omp target nowait if(0) depend(inout: count)
            for (volatile int i = 0; i < 20000; i++) {}
          }
        }
        void handler(void) {
        #pragma omp target nowait if(0)
          {
            for (volatile int i = 0; i < 20000000; i++) {}
            printf("handler\n");
          }
        }
        int main(void) {
          pthread_t thread;
          atexit(handler);
          pthread_create(&thread, 0, keep_deferring, 0);
          while (count < 1000) usleep(1000);
        }"#;
    assert_prints(&[("a.c", source)], "ferry a.c", "handler\n");
}

#[test]
fn the_process_ends_after_pthread_exit_in_main() {
    let source = r#"#include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        int x;
        void handler(void) { printf("%d\n", x); }
        int main(void) {
          atexit(handler);
        #pragma omp target teams distribute nowait num_teams(4) reduction(+: x)
          for (int i = 0; i < 42; i++) x++;
          pthread_exit(0);
        }"#;
    assert_prints(&[("a.c", source)], "ferry a.c", "42\n");
}

#[test]
fn a_check_says_why_a_kernel_waits_for_the_host_in_vain() {
    let source = "#pragma omp requires unified_shared_memory
        int go;
        int main(void) {
        #pragma omp target nowait map(go)
          for (int seen = 0; !seen;) {
        #pragma omp atomic read acquire
            seen = go;
          }
        #pragma omp atomic write release
          go = 1;
        #pragma omp taskwait
        }";
    let output = Folder::with(&[("a.c", source)]).run("FERRY_TIME_LIMIT=8 ferry check a.c 2>&1 || true");
    assert_has(&output, "a.c:4: warning: this `nowait` region is still running");
}

#[test]
fn a_forked_child_has_the_results() {
    let main = "#include <sys/wait.h>
        #include <unistd.h>
        void start(int *);
        int v[200000];
        int main(void) {
          int status;
          start(v);
          if (fork()) return wait(&status), status != 0;
          start(v);
        #pragma omp taskwait
          return v[199999] != 2;
        }";
    Folder::with(&[("main.c", main), ("start.c", STARTER)])
        .run("ferry main.c start.c; FERRY_DEVICE=sim ./a.out");
}

#[test]
fn the_trace_and_the_timeline_show_kernels_at_once() {
    let script = r#"ferry "$REPOSITORY/tests/programs/deferred/kernels_shake_hands.c"
        FERRY_DEVICE=sim FERRY_TRACE=1 FERRY_TRACE_JSON=run.json ./a.out; cat run.json"#;
    let run = Folder::with(&[]).expect(script, 0);
    assert_has(&run.stderr, "kernels_shake_hands.c:7: target nowait\n");
    assert_has(&run.stderr, "2 constructs with nowait; the most that ran at once was 2\n");
    let timeline: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap();
    assert_eq!(events.iter().filter(|event| event["args"]["name"] == "nowait").count(), 2);
    let kernels = Vec::from_iter(events.iter().filter(|event| event["cat"] == "kernel"));
    assert_ne!(kernels[0]["tid"], kernels[1]["tid"]);
}
