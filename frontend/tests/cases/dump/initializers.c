struct bits { char c; int low : 4, high : 12; };
struct pair { int key; const char *name; };
union either { long whole; struct { char a, b; } parts; };

int tentative[2];
struct bits bits = {1, -1, 0x123};
struct pair pairs[] = {1, "one", [2].name = "three" + 1, {4}};
int ranges[6] = {[0 ... 3] = 7, [2] = 8, 9};
short replaced[2][2] = {[0][1] = 5, [0] = {6}};
union either switched = {.whole = -1, .parts.a = 1, .parts.b = 2};
char exact[3] = "abc", braced[] = {"de"};
int *inside = &ranges[4] - 1, *literal = (int[]){1, 2};
const float half = 1 / 2.0;
double doubled = 2 * half;
struct { char count; short rest[]; } grown = {0, {0, 0}};

void automatic(struct pair given) {
  static int kept = sizeof given;
  struct pair copies[2] = {given, [1].key = kept};
  char text[8] = "hi";
  struct bits bits = {.high = 1};
}
