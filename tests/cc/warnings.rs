//! The warnings of `-Wall`, and diagnostics as data.

use serde_json::Value;

use crate::support::folder::Folder;

/// A line that ends in a comment must get the warning of that code, and no other line may get one.
const PROGRAM: &str = r#"#include <assert.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
struct packet { int head[2]; int tail[1]; };

void formats(long n, float x, char *s, size_t size) {
  printf("%ld %5.*f%% %s %zu %p %c %hhx\n", n, 2, x, s, size, (void *)s, *s, *s);
  printf("%2$d %1$s", s, 1);
  printf("%d\n", n); // format
  fprintf(stderr, "%s %d\n", s); // format
  snprintf(s, size, "done", x); // format
#pragma omp target
  printf("%d\n", x); // format
}

int ends(int n) { if (n) return 1; } // return-type
int breaks(int n) { while (1) if (n--) break; } // return-type
int jumps(int n) { if (n) goto end; return 1; end:; } // return-type
int spins(int n) { for (;;) if (n--) return 1; }
int chooses(int n) { switch (n) { case 1: return 1; default: abort(); } }
int asserts(int n) { if (n) return 1; assert(0); }
int wraps(int n) { do { return n; } while (0); }

int reads(int n, int *v) {
  int sum, previous, set, given, fetched, i, cast;
  (void)cast;
#pragma omp target teams distribute parallel for reduction(+: sum) map(v[:n])
  for (i = 0; i < n; i++) {
    int step;
    sum += v[i]; // uninitialized
    v[i] = step; // uninitialized
  }
  for (i = 0; i < n; i++) {
    if (i) v[i] = previous;
    previous = i;
  }
  if (n) set = 1;
  scanf("%d", &given);
#pragma omp target update from(fetched)
  return set + given + fetched;
}

int subscripts(struct packet *p) {
  int grid[2][3] = {0}, *end = &grid[1][3];
  if (sizeof grid > 100) grid[9][9] = 0;
  grid[2][0] = p->tail[5]; // array-bounds
#pragma omp target
  grid[0][-1]++; // array-bounds
  return p->head[2] + end[-1]; // array-bounds
}

static int left_over; // unused-variable
static int named, renamed, sized;
static const int constant = sizeof sized;
extern int other_name __attribute__((alias("renamed")));

int idles(int parameter) {
  int measured, spare __attribute__((unused));
  int idle = 1; // unused-variable
#pragma omp target
  { static int forgotten; } // unused-variable
  return sizeof measured + named;
}

void guards(int *best, int *each) {
  int total = 0;
#pragma omp target teams distribute parallel for map(best[:1], each[:9]) reduction(+: total)
  for (int i = 0; i < 9; i++) {
#pragma omp critical
    {
      each[i]++, total++;
      if (i > *best) *best = i; // critical-across-teams
    }
  }
#pragma omp target parallel map(best[:1])
#pragma omp critical
  ++*best;
}
"#;

fn found(flags: &str, status: i32) -> Vec<(u64, String)> {
    let folder = Folder::with(&[("a.c", PROGRAM)]);
    let said =
        folder.expect(&format!("ferry -fsyntax-only -fdiagnostics-format=json {flags} a.c"), status).stderr;
    let entries: Vec<Value> = serde_json::from_str(&said).unwrap();
    let line = |entry: &Value| entry["locations"][0]["caret"]["line"].as_u64().unwrap();
    entries.iter().map(|entry| (line(entry), entry["code"].as_str().unwrap().into())).collect()
}

fn marked(is_wanted: impl Fn(&str) -> bool) -> Vec<(u64, String)> {
    let marks =
        (1..).zip(PROGRAM.lines()).filter_map(|(number, line)| Some((number, line.split_once("// ")?.1)));
    marks.filter(|(_, code)| is_wanted(code)).map(|(number, code)| (number, code.into())).collect()
}

#[test]
fn wall_finds_the_mistakes_and_nothing_else() {
    assert_eq!(found("-Wall", 0), marked(|_| true));
}

#[test]
fn each_is_off_until_it_is_asked_for() {
    assert_eq!(found("-Werror", 0), []);
    assert_eq!(found("-Wno-format -Wall", 0), marked(|code| code != "format"));
    assert_eq!(found("-Werror=return-type", 1), marked(|code| code == "return-type"));
}

#[test]
fn json_also_holds_what_has_no_place_and_what_cc_says() {
    let folder = Folder::with(&[("a.c", "_Decimal32 money;\nint main(void) { return missing(); }\n")]);
    let said = folder.expect("ferry -fdiagnostics-format=json a.c", 1).stderr;
    let entries: Vec<Value> = serde_json::from_str(&said).unwrap();
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| &entry["kind"])), ["warning", "error"], "{said}");
    assert_eq!(entries[0]["locations"][0]["caret"]["line"], 2);
}
