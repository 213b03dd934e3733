// HIP's own built-ins. An atomic's last arguments are its ordering and its scope.
inline unsigned __shfl(unsigned v, int lane) { return standin::meet(standin::Shuffle, v, lane); }
inline unsigned long long __ballot(int vote) { return standin::meet(standin::Ballot, vote != 0); }

#define __HIP_MEMORY_SCOPE_AGENT 4
#define STANDIN_ATOMIC(name, next) template <class T> T __hip_atomic_##name(T* p, T v, int, int) STANDIN_UPDATE(next)
STANDIN_ATOMIC(fetch_add, standin::add(old, v))
STANDIN_ATOMIC(fetch_min, v < old ? v : old)
STANDIN_ATOMIC(fetch_max, v > old ? v : old)
STANDIN_ATOMIC(fetch_and, old & v)
STANDIN_ATOMIC(fetch_or, old | v)
STANDIN_ATOMIC(fetch_xor, old ^ v)
STANDIN_ATOMIC(exchange, v)
STANDIN_ATOMIC(store, v)
template <class T> T __hip_atomic_load(const T* p, int, int) { return *(const volatile T*)p; }
template <class T> bool __hip_atomic_compare_exchange_strong(T* p, T* expected, T v, int, int, int) {
  if (*p != *expected) return *expected = *p, false;
  return *p = v, true;
}
