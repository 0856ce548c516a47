#pragma omp error // ERROR: the `error` directive is met
#pragma omp error severity(warning) message("old" " compiler") // WARNING: old compiler
#pragma omp error at(execution) // ERROR: only stand inside a function
#pragma omp end assumes // ERROR: there is no `assumes` for this to end
#pragma omp begin assumes absent(target teams) no_parallelism
#pragma omp end assumes
void f(int n, char *text) {
#pragma omp error message(text) // ERROR: must be a string literal
#pragma omp error at(execution) message(n) // ERROR: the message must be a string
#pragma omp error at(link) // ERROR: not `link`
#pragma omp metadirective when(implementation = {vendor(amd)}: error) otherwise(taskwait)
#pragma omp assume // ERROR: needs a clause
  ;
#pragma omp assume holds(m) // ERROR: `m` is not declared
  ;
#pragma omp target_enter_data map(n)
}
