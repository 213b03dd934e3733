// CUDA's own built-ins.
inline unsigned __shfl_sync(unsigned, unsigned v, int lane) { return standin::meet(standin::Shuffle, v, lane); }
inline unsigned __ballot_sync(unsigned, int vote) { return standin::meet(standin::Ballot, vote != 0); }
inline void __syncwarp() { __ballot_sync(~0u, 1); }

template <class T> T atomicAdd(T* p, T v) STANDIN_UPDATE(standin::add(old, v))
template <class T> T atomicMin(T* p, T v) STANDIN_UPDATE(v < old ? v : old)
template <class T> T atomicMax(T* p, T v) STANDIN_UPDATE(v > old ? v : old)
template <class T> T atomicAnd(T* p, T v) STANDIN_UPDATE(old & v)
template <class T> T atomicOr(T* p, T v) STANDIN_UPDATE(old | v)
template <class T> T atomicXor(T* p, T v) STANDIN_UPDATE(old ^ v)
template <class T> T atomicExch(T* p, T v) STANDIN_UPDATE(v)
template <class T> T atomicCAS(T* p, T expected, T v) STANDIN_UPDATE(old == expected ? v : old)
