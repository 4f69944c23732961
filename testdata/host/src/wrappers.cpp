// Tuples, optionals, variants, atomics and the number types.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cuda/atomic>
#include <cuda/std/complex>
#include <cuda/std/expected>
#include <cuda/std/optional>
#include <cuda/std/tuple>
#include <cuda/std/utility>
#include <cuda/std/variant>
#if CCCL_VERSION >= 3005000
#include <cuda_fp4.h>
#include <cuda_fp6.h>

#include <cuda/__complex_>
#endif

#include "sample.h"

namespace cs = cuda::std;
using maybe_int = cs::optional<int>;

struct blank {};
struct failure { int code; };
struct flags { bool first, second; };
struct wide { int x, y, z; };

namespace mine {
struct float2 { float x, y; };
}  // namespace mine

int main() {
  int* target = place(0x10000000, {88});

  // expect mixed => cuda::std::tuple<int, double, char> = {[0] = 42, [1] = 3.1400000000000001, [2] = 120 'x'}
  // expect mixed[2] => 120 'x'
  cs::tuple<int, double, char> mixed{42, 3.14, 'x'};
  // expect unit => cuda::std::tuple<>
  cs::tuple<> unit;
  // expect sparse => cuda::std::tuple<blank, blank, int, cuda::std::tuple<>> = {[0] = {<No data fields>}, [1] = {<No data fields>}, [2] = 23, [3] = cuda::std::tuple<>}
  cs::tuple<blank, blank, int, cs::tuple<>> sparse{blank{}, blank{}, 23, unit};
  // expect tied => cuda::std::tuple<int&, char const*> = {[0] = 88, [1] = 0x… "text"}
  cs::tuple<int&, const char*> tied{*target, "text"};
  // expect deep => cuda::std::tuple<long, cuda::std::tuple<float>> = {[0] = 1, [1] = cuda::std::tuple<float> = {[0] = 2.5}}
  const cs::tuple<long, cs::tuple<float>> deep{1, cs::tuple<float>{2.5f}};
  // expect entry => cuda::std::pair<int, double> = {first = 7, second = 2.5}
  cs::pair<int, double> entry{7, 2.5};

  // expect some => cuda::std::optional<int> = {value = 0}
  // expect *some => 0
  // expect some.value => 0
  maybe_int some{0};
  // expect nothing => cuda::std::nullopt
  maybe_int nothing;
  // expect constant => const cuda::std::optional<double> = {value = 0.5}
  const cs::optional<double> constant{0.5};
  // expect viewed => const cuda::std::optional<int> & = {value = 0}
  const cs::optional<int>& viewed = some;
  // expect failed => cuda::std::optional<failure> = {value = {code = 3}}
  // expect failed->code => 3
  cs::optional<failure> failed{failure{3}};

  // expect parsed => cuda::std::expected<int, failure> = {value = 42}
  cs::expected<int, failure> parsed{42};
  // expect refused => cuda::std::expected<int, failure> = {error = {code = 7}}
  cs::expected<int, failure> refused{cs::unexpect, failure{7}};
  // expect done => cuda::std::expected<void, failure>
  cs::expected<void, failure> done;
  // expect undone => cuda::std::expected<void, failure> = {error = {code = 9}}
  cs::expected<void, failure> undone{cs::unexpect, failure{9}};

  // expect first_kind => cuda::std::variant<int, float> [index 0] = {value = 5}
  cs::variant<int, float> first_kind{5};
  // expect third_kind => cuda::std::variant<blank, char, failure> [index 2] = {value = {code = 4}}
  cs::variant<blank, char, failure> third_kind{failure{4}};

  // expect phase => cuda::std::complex<double> = {real = 1.5, imag = -2.25}
  // expect phase.imag => -2.25
  cs::complex<double> phase{1.5, -2.25};

  // expect counter => cuda::std::atomic<int> = {value = -7}
  cs::atomic<int> counter{-7};
  // expect ready => cuda::std::atomic<bool> = {value = true}
  cs::atomic<bool> ready{true};
  // expect narrow => cuda::atomic<short, cuda::thread_scope_block> = {value = -3}
  cuda::atomic<short, cuda::thread_scope_block> narrow{-3};
  // expect packed => cuda::atomic<flags, cuda::thread_scope_thread> = {value = {first = false, second = true}}
  cuda::atomic<flags, cuda::thread_scope_thread> packed{flags{false, true}};
  // expect locked => cuda::std::atomic<wide> = {value = {x = 13, y = -5, z = 8}}
  cs::atomic<wide> locked{wide{13, -5, 8}};
  // expect head => cuda::atomic<int *, cuda::thread_scope_system> = {value = 0x10000000}
  cuda::atomic<int*> head{target};
  // expect watched => cuda::atomic_ref<int, cuda::thread_scope_device> ptr=0x10000000 = {value = 88}
  cuda::atomic_ref<int, cuda::thread_scope_device> watched{*target};
  // expect remote => cuda::std::atomic_ref<int> ptr=0x7f0000001000 = <not in dump>
  cs::atomic_ref<int> remote{*at<int*>(0x7f0000001000)};

  // expect bias => 1.5
  __half bias = 1.5f;
  // expect halves => {[0] = -0.099976, [1] = 65504, [2] = 5.9605e-08, [3] = inf, [4] = -0}
  static __half halves[] = {-0.1f, 65504.0f, 6e-8f, 1e9f, -0.0f};
  // expect coarse => 3.141
  __nv_bfloat16 coarse = 3.14159f;
  // expect both => {x = 1, y = -2}
  __half2 both{1.0f, -2.0f};
  // expect e4m3 => {[0] = 448, [1] = -0.001953125, [2] = 1.125}
  __nv_fp8_e4m3 e4m3[] = {__nv_fp8_e4m3{448.0f}, __nv_fp8_e4m3{-0.002f}, __nv_fp8_e4m3{1.125f}};
  // expect e5m2 => {[0] = 57344, [1] = 0.75}
  __nv_fp8_e5m2 e5m2[] = {__nv_fp8_e5m2{57344.0f}, __nv_fp8_e5m2{0.75f}};
  // expect quad => {x = 1, y = 2, z = -3, w = 0.5}
  __nv_fp8x4_e4m3 quad{float4{1, 2, -3, 0.5f}};
  // expect blocks => {x = 5, y = 6, z = 1}
  dim3 blocks{5, 6};
  // expect color => {x = 0.25, y = 0.5, z = 0.75, w = 1}
  float4 color{0.25f, 0.5f, 0.75f, 1};
  // expect pixel => {x = 65 'A', y = 0 '\000'}
  uchar2 pixel{65, 0};
  // expect lookalike => {x = 1, y = 2}
  mine::float2 lookalike{1, 2};

#if CCCL_VERSION >= 3005000
  // expect bound => cuda::std::optional<int&> = {value = 88}
  cs::optional<int&> bound{*target};
  // expect unbound => cuda::std::nullopt
  cs::optional<int&> unbound;
  // expect signal => cuda::complex<float> = {real = 0.5, imag = 42.5}
  cuda::complex<float> signal{0.5f, 42.5f};
  // expect small_phase => cuda::std::complex<__half> = {real = 1, imag = -2}
  cs::complex<__half> small_phase{__half{1.0f}, __half{-2.0f}};
  // expect scale => 0.125
  __nv_fp8_e8m0 scale{0.125f};
  // expect e3m2 => -28
  __nv_fp6_e3m2 e3m2{-28.0f};
  // expect e2m1 => {x = 6, y = -0.5}
  __nv_fp4x2_e2m1 e2m1{float2{6, -0.5f}};
  keep(bound, unbound, signal, small_phase, scale, e3m2, e2m1);
#endif

  keep(mixed, unit, sparse, tied, deep, entry, some, nothing, constant, viewed, failed, parsed, refused, done, undone,
       first_kind, third_kind, phase, counter, ready, narrow, packed, locked, head, watched, remote, bias, halves,
       coarse, both, e4m3, e5m2, quad, blocks, color, pixel, lookalike);
  STOP();
}
