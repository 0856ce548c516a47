// EXIT: 1
// STDERR: only a warning
// STDERR: too few
int main(int count, char **arguments) {
  const char *message = "only a warning";
#pragma omp error at(execution) severity(warning) message(message)
  if (count < 2) {
#pragma omp error at(execution) message("too few")
  }
}
