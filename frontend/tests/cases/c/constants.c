// The values and types of constant expressions. GCC accepts this file too.
#define TRUE(condition) _Static_assert(condition, #condition)
#define IS(type, value) _Static_assert(_Generic(value, type: 1, default: 0), #value)

IS(int, 2147483647);
IS(long, 2147483648);
IS(unsigned, 0x80000000);
IS(unsigned long long, 1llu);
IS(int, 'a');
IS(unsigned short, u'a');
IS(float, 0x1.8p1f);
IS(unsigned, 1 + 1u);
IS(long, 1u + 1L);
IS(unsigned long long, 1uL + 1LL);
IS(int, (char)1 << 1L);
IS(double _Complex, 1.0 + 1.0fi);
IS(const void *, 1 ? (void *)1 : (const int *)0);
IS(int *, 1 ? (void *)0 : (int *)0);

struct { unsigned narrow : 31, full : 32; } bits;
IS(int, bits.narrow + 0);
IS(unsigned, bits.full + 0);
IS(unsigned, (unsigned)bits.narrow + 0);

TRUE(-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4);
TRUE(-1 > 0u && (unsigned char)300 == 44 && (_Bool)0.5 == 1);
TRUE(((unsigned __int128)1 << 127) / 2 >> 126 == 1);
TRUE('\377' == -1 && '\x41' == 'A' && L'é' == 0xe9 && U'\U0001F600' == 0x1f600);
TRUE(sizeof "é" == 3 && sizeof u"\U0001F600" == 6 && sizeof("a" L"b") == 12);
TRUE(0b101 == 5 && 017 == 15 && (int)-2.9 == -2 && (int)1e2 == 100 && (int).5e1 == 5);
TRUE(0.1f != 0.1 && 0.1 != 0.1L && 16777217 == 16777216.0f);
TRUE((0 && 1 / 0) == 0 && (0 ?: 4) == 4);
TRUE(__builtin_popcount(0xff) == 8 && __builtin_clzl(1) == 63 && __builtin_bswap16(0x1234) == 0x3412);
TRUE(__builtin_isnan(__builtin_nan("")) && __builtin_isinf_sign(-__builtin_inf()) == -1);
TRUE(__builtin_fpclassify(0, 1, 2, 3, 4, 1e-310) == 3);
TRUE(__builtin_types_compatible_p(const int[2], int[]) && !__builtin_types_compatible_p(char, signed char));
TRUE((sizeof(int[]){[4] = 1, 2} == 24 && sizeof(int[][2]){1, 2, 3} == 16));

enum { FIRST = -1, SECOND, THIRD = SECOND + 10 };
TRUE(THIRD == 10);
