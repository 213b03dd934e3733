
/* Every predefined type with every operator that MPI defines for it, against a plain loop. */

enum { FEW = 37 };

/* Sets `mine` and `wanted` by VALUE(rank), where STEP combines `a` and `b`. */
#define PREPARE(T, count, VALUE, STEP)                 \
    for (size_t i = 0; i < (count); i++) {             \
        T a = VALUE(T, 0);                             \
        for (int rank = 1; rank < ranks; rank++) {     \
            const T b = VALUE(T, rank);                \
            a = (T)(STEP);                             \
        }                                              \
        mine[i] = VALUE(T, me), wanted[i] = a;         \
    }

#define CASE(T, type, op, VALUE, STEP)                                            \
    {                                                                             \
        T mine[FEW], wanted[FEW], got[FEW];                                       \
        subject = #type " " #op;                                                  \
        PREPARE(T, FEW, VALUE, STEP)                                              \
        SERVED(got, MPI_Allreduce(mine, got, FEW, type, op, WORLD));              \
        SERVED(mine, MPI_Allreduce(MPI_IN_PLACE, mine, FEW, type, op, WORLD));    \
        for (size_t i = 0; i < FEW; i++) CHECK(got[i] == wanted[i] && mine[i] == wanted[i]); \
    }

/* All of a type's bits, with some zeros; and small whole numbers, whose float sums are exact. */
#define BITS(T, rank) (T)(noise(rank, i) % 3 ? noise(rank, i) : 0)
#define SMALL(T, rank) (T)((int)(noise(rank, i) % 19) - 9)
#define PLANE(T, rank) (T)(SMALL(double, rank) + SMALL(double, rank + 7) * I)

#define ORDERED(T, type, VALUE) CASE(T, type, MPI_MIN, VALUE, a < b ? a : b) CASE(T, type, MPI_MAX, VALUE, a > b ? a : b)
#define FIELD(T, type, VALUE) CASE(T, type, MPI_SUM, VALUE, a + b) CASE(T, type, MPI_PROD, VALUE, a * b)
#define LOGICAL(T, type) \
    CASE(T, type, MPI_LAND, BITS, a && b) CASE(T, type, MPI_LOR, BITS, a || b) CASE(T, type, MPI_LXOR, BITS, !a != !b)
#define BITWISE(T, type) \
    CASE(T, type, MPI_BAND, BITS, a & b) CASE(T, type, MPI_BOR, BITS, a | b) CASE(T, type, MPI_BXOR, BITS, a ^ b)
#define INTEGER(T, type)                                      \
    CASE(T, type, MPI_SUM, BITS, (uint64_t)a + (uint64_t)b)   \
    CASE(T, type, MPI_PROD, BITS, (uint64_t)a * (uint64_t)b)  \
    ORDERED(T, type, BITS) LOGICAL(T, type) BITWISE(T, type)

/* There are many ties. The bytes between and after the fields are the program's, and must stay. */
#define LOCATED(T, type, op, WINS, count)                                                    \
    {                                                                                        \
        struct { T value; int index; } mine[count], got[count], wanted[count];               \
        subject = #type " " #op;                                                             \
        memset(mine, 0x11, sizeof mine), memset(got, 0x77, sizeof got), memset(wanted, 0x77, sizeof wanted); \
        for (size_t i = 0; i < (count); i++)                                                 \
            for (int rank = ranks - 1; rank >= 0; rank--) {                                  \
                const T value = (T)((int)(noise(rank, i) % 3) - 1);                          \
                if (rank == me) mine[i].value = value, mine[i].index = rank;                 \
                if (rank == ranks - 1 || value WINS wanted[i].value) wanted[i].value = value, wanted[i].index = rank; \
            }                                                                                \
        SERVED(got, MPI_Allreduce(mine, got, count, type, op, WORLD));                       \
        CHECK(memcmp(got, wanted, sizeof got) == 0);                                         \
    }
#define PAIR(T, type) LOCATED(T, type, MPI_MINLOC, <=, FEW) LOCATED(T, type, MPI_MAXLOC, >=, 500)

static void long_messages(void) {
    enum { LEN = LONG / sizeof(double) + 3 };
    static double mine[LEN], wanted[LEN], got[LEN];
    subject = "long messages";
    for (int root = 0; root < ranks; root++) {
        PREPARE(double, LEN, SMALL, a + b)
        SERVED(mine, MPI_Reduce(mine, me == root ? got : NULL, LEN, MPI_DOUBLE, MPI_SUM, root, WORLD));
        CHECK(me != root || memcmp(got, wanted, sizeof got) == 0);
        SERVED(mine, MPI_Reduce(me == root ? MPI_IN_PLACE : mine, mine, LEN, MPI_DOUBLE, MPI_SUM, root, WORLD));
        CHECK(me == root || mine[LEN - 1] == (int)(noise(me, LEN - 1) % 19) - 9);
        SERVED(mine, MPI_Bcast(mine, LEN, MPI_DOUBLE, root, WORLD));
        CHECK(memcmp(mine, wanted, sizeof mine) == 0);
    }
    PREPARE(double, LEN, SMALL, a + b)
    SERVED(got, MPI_Allreduce(mine, got, LEN, MPI_DOUBLE, MPI_SUM, WORLD));
    CHECK(memcmp(got, wanted, sizeof got) == 0);
}

static void types(void) {
    INTEGER(signed char, MPI_SIGNED_CHAR) INTEGER(unsigned char, MPI_UNSIGNED_CHAR)
    INTEGER(short, MPI_SHORT) INTEGER(unsigned short, MPI_UNSIGNED_SHORT)
    INTEGER(int, MPI_INT) INTEGER(unsigned, MPI_UNSIGNED)
    INTEGER(long, MPI_LONG) INTEGER(unsigned long, MPI_UNSIGNED_LONG)
    INTEGER(long long, MPI_LONG_LONG) INTEGER(unsigned long long, MPI_UNSIGNED_LONG_LONG)
    INTEGER(int8_t, MPI_INT8_T) INTEGER(uint8_t, MPI_UINT8_T)
    INTEGER(int16_t, MPI_INT16_T) INTEGER(uint16_t, MPI_UINT16_T)
    INTEGER(int32_t, MPI_INT32_T) INTEGER(uint32_t, MPI_UINT32_T)
    INTEGER(int64_t, MPI_INT64_T) INTEGER(uint64_t, MPI_UINT64_T)
    INTEGER(MPI_Aint, MPI_AINT) INTEGER(MPI_Offset, MPI_OFFSET) INTEGER(MPI_Count, MPI_COUNT)
    FIELD(float, MPI_FLOAT, SMALL) ORDERED(float, MPI_FLOAT, SMALL)
    FIELD(double, MPI_DOUBLE, SMALL) ORDERED(double, MPI_DOUBLE, SMALL)
    FIELD(float complex, MPI_C_FLOAT_COMPLEX, PLANE) FIELD(double complex, MPI_C_DOUBLE_COMPLEX, PLANE)
    LOGICAL(bool, MPI_C_BOOL) BITWISE(unsigned char, MPI_BYTE)
    PAIR(short, MPI_SHORT_INT) PAIR(int, MPI_2INT) PAIR(long, MPI_LONG_INT)
    PAIR(float, MPI_FLOAT_INT) PAIR(double, MPI_DOUBLE_INT)
    long_messages();
}
