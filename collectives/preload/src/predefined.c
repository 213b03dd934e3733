/* MPI's predefined handles, which are macros that bindgen cannot see. predefined.rs mirrors this. */
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

enum class { SIGNED, UNSIGNED, REAL, COMPLEX, BOOLEAN, BYTE, TEXT, SIGNED_PAIR, REAL_PAIR };

struct datatype {
    MPI_Datatype handle;
    enum class class;
    /* The size of the C type; for a pair, of its value. */
    size_t size;
};

const struct datatype alpaka_datatypes[36] = {
    {MPI_SIGNED_CHAR, SIGNED, sizeof(signed char)},
    {MPI_SHORT, SIGNED, sizeof(short)},
    {MPI_INT, SIGNED, sizeof(int)},
    {MPI_LONG, SIGNED, sizeof(long)},
    {MPI_LONG_LONG, SIGNED, sizeof(long long)},
    {MPI_INT8_T, SIGNED, sizeof(int8_t)},
    {MPI_INT16_T, SIGNED, sizeof(int16_t)},
    {MPI_INT32_T, SIGNED, sizeof(int32_t)},
    {MPI_INT64_T, SIGNED, sizeof(int64_t)},
    {MPI_AINT, SIGNED, sizeof(MPI_Aint)},
    {MPI_OFFSET, SIGNED, sizeof(MPI_Offset)},
    {MPI_COUNT, SIGNED, sizeof(MPI_Count)},
    {MPI_UNSIGNED_CHAR, UNSIGNED, sizeof(unsigned char)},
    {MPI_UNSIGNED_SHORT, UNSIGNED, sizeof(unsigned short)},
    {MPI_UNSIGNED, UNSIGNED, sizeof(unsigned)},
    {MPI_UNSIGNED_LONG, UNSIGNED, sizeof(unsigned long)},
    {MPI_UNSIGNED_LONG_LONG, UNSIGNED, sizeof(unsigned long long)},
    {MPI_UINT8_T, UNSIGNED, sizeof(uint8_t)},
    {MPI_UINT16_T, UNSIGNED, sizeof(uint16_t)},
    {MPI_UINT32_T, UNSIGNED, sizeof(uint32_t)},
    {MPI_UINT64_T, UNSIGNED, sizeof(uint64_t)},
    {MPI_FLOAT, REAL, sizeof(float)},
    {MPI_DOUBLE, REAL, sizeof(double)},
    {MPI_C_FLOAT_COMPLEX, COMPLEX, 2 * sizeof(float)},
    {MPI_C_DOUBLE_COMPLEX, COMPLEX, 2 * sizeof(double)},
    {MPI_CXX_FLOAT_COMPLEX, COMPLEX, 2 * sizeof(float)},
    {MPI_CXX_DOUBLE_COMPLEX, COMPLEX, 2 * sizeof(double)},
    {MPI_C_BOOL, BOOLEAN, sizeof(_Bool)},
    {MPI_CXX_BOOL, BOOLEAN, sizeof(_Bool)},
    {MPI_BYTE, BYTE, 1},
    {MPI_CHAR, TEXT, sizeof(char)},
    {MPI_SHORT_INT, SIGNED_PAIR, sizeof(short)},
    {MPI_2INT, SIGNED_PAIR, sizeof(int)},
    {MPI_LONG_INT, SIGNED_PAIR, sizeof(long)},
    {MPI_FLOAT_INT, REAL_PAIR, sizeof(float)},
    {MPI_DOUBLE_INT, REAL_PAIR, sizeof(double)},
};

const MPI_Op alpaka_operators[12] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_LAND,   MPI_LOR,
                                     MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
