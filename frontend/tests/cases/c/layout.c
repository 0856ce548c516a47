// Sizes, alignments and offsets. GCC accepts this file too.
#include <stddef.h>

#define LAYOUT(type, size, align) _Static_assert(sizeof(type) == size && _Alignof(type) == align, #type)
#define AT(type, member, offset) _Static_assert(offsetof(type, member) == offset, #member)

struct padded { char c; double d; short s; };
LAYOUT(struct padded, 24, 8);
AT(struct padded, s, 16);

struct straddling { char c; int a : 20; int b : 8; char end; };
LAYOUT(struct straddling, 8, 4);
AT(struct straddling, end, 5);

struct zero_width { char a : 1; long : 0; char end; };
LAYOUT(struct zero_width, 9, 1);

struct unnamed { char c; int : 9; };
LAYOUT(struct unnamed, 3, 1);

union bits { int a : 3; char c[5]; };
LAYOUT(union bits, 8, 4);

struct __attribute__((packed)) packed { char c; int a : 30; long l; };
LAYOUT(struct packed, 13, 1);

struct packed_member { char c; int i __attribute__((packed)); short s; };
LAYOUT(struct packed_member, 8, 2);

typedef struct { char c; } __attribute__((aligned(32))) wide;
LAYOUT(wide, 32, 32);

typedef float lane __attribute__((aligned(16)));
struct lanes { char c; lane f; _Alignas(double) char end; };
LAYOUT(struct lanes, 32, 16);
AT(struct lanes, end, 24);

#pragma pack(push, 2)
struct two { char c; long l; int a : 30; };
struct both { char c; long a : 9; } __attribute__((packed));
#pragma pack(pop)
LAYOUT(struct both, 4, 2);
struct usual { char c; long l; };
LAYOUT(struct two, 14, 2);
LAYOUT(struct usual, 16, 8);

struct flexible { char c; int rest[]; };
LAYOUT(struct flexible, 4, 4);

struct anonymous { char c; union { short s; struct { char x; long y[3]; }; }; };
AT(struct anonymous, y[2], 32);

enum __attribute__((packed)) small { SMALL = 200 };
enum large { LARGE = 1L << 40 };
LAYOUT(enum small, 1, 1);
LAYOUT(enum large, 8, 8);

typedef int word __attribute__((mode(word)));
LAYOUT(word, 8, 8);
LAYOUT(long double _Complex, 32, 16);
LAYOUT(__builtin_va_list, 24, 8);
