//! The `ak::` helpers give Rust's results.

use crate::rig::{Rig, kernel};
use alpaka::{Element, bf16, f16};
use alpaka_ir::dialect::SharedArray;

on_each_driver!(
    exact_helpers_match_rust,
    transcendental_functions_are_close,
    every_half_converts,
    warps_and_blocks_cooperate,
    atomics_count_every_thread,
);

/// A C++ expression of the words `x` and `y`, and the same in Rust.
type Case = (String, Box<dyn Fn(u64, u64) -> u64>);

fn case(cpp: impl Into<String>, rust: impl Fn(u64, u64) -> u64 + 'static) -> Case {
    (cpp.into(), Box::new(rust))
}

/// Evaluates every case on every pair, and checks each result with `agree(ours, rust)`.
fn compare(
    rig: &Rig,
    name: &str,
    cases: &[Case],
    pairs: &[[u64; 2]],
    agree: impl Fn(u64, u64) -> bool,
) {
    let width = cases.len() + 2;
    let mut body =
        format!("  u64* row = data + i * {width};\n  const u64 x = row[0], y = row[1];\n");
    for (index, (cpp, _)) in cases.iter().enumerate() {
        body += &format!("  row[{}] = u64({cpp});\n", index + 2);
    }
    let data: Vec<u64> = pairs
        .iter()
        .flat_map(|pair| pair.iter().copied().chain(vec![0; cases.len()]))
        .collect();
    for row in rig
        .run(&kernel(name, &body), pairs.len() / 128, &data)
        .unwrap()
        .chunks(width)
    {
        let (x, y) = (row[0], row[1]);
        for ((cpp, rust), &ours) in cases.iter().zip(&row[2..]) {
            assert!(
                agree(ours, rust(x, y)),
                "{cpp} of {x:#x}, {y:#x} is {ours:#x}, not {:#x}",
                rust(x, y)
            );
        }
    }
}

/// The edges of each float and integer type, in both float formats, and seeded noise.
fn edge_pairs() -> Vec<[u64; 2]> {
    let mut edges = vec![
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        65519.0,
        65520.0,
        1e-40,
        1e-310,
        f64::INFINITY,
        f64::NAN,
    ];
    edges.extend([-25, -24, -14, 7, 8, 15, 16, 31, 32, 63, 64].map(|power| 2f64.powi(power)));
    let mut words: Vec<u64> = (edges.iter().flat_map(|&edge| [edge, -edge]))
        .flat_map(|edge| [edge.to_bits(), (edge as f32).to_bits().into()])
        .flat_map(|bits| [bits.wrapping_sub(1), bits, bits + 1])
        .collect();
    let noise = std::iter::successors(Some(1u64), |state| {
        Some(state.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ 1)
    });
    words.extend(noise.take(512 - words.len()));
    let pair = |index: usize| [words[index % 512], words[(index + index / 512 * 6) % 512]];
    (0..4096).map(pair).collect()
}

macro_rules! float_cases {
    ($cases:ident, $float:ident, $bits:ident) => {{
        let (ty, word) = (stringify!($float), stringify!($bits));
        let (a, b) = (format!("ak::bits<{ty}>({word}(x))"), format!("ak::bits<{ty}>({word}(y))"));
        let float = |word: u64| $float::from_bits(word as $bits);
        let exact: [(String, fn($float, $float) -> $float); 15] = [
            (format!("{a} * {b} + {a}"), |a, b| a * b + a),
            (format!("{a} / {b}"), |a, b| a / b),
            (format!("ak::mul_add({a}, {b}, {a})"), |a, b| a.mul_add(b, a)),
            (format!("ak::sqrt({a})"), |a, _| a.sqrt()),
            (format!("ak::rsqrt({a})"), |a, _| 1.0 / a.sqrt()),
            (format!("ak::abs({a})"), |a, _| a.abs()),
            (format!("ak::floor({a})"), |a, _| a.floor()),
            (format!("ak::ceil({a})"), |a, _| a.ceil()),
            (format!("ak::round({a})"), |a, _| a.round()),
            (format!("ak::round_ties_even({a})"), |a, _| a.round_ties_even()),
            (format!("ak::trunc({a})"), |a, _| a.trunc()),
            (format!("ak::copysign({a}, {b})"), |a, b| a.copysign(b)),
            (format!("ak::rem({a}, {b})"), |a, b| a % b),
            // Rust leaves the sign of a zero open here, and adding zero settles it.
            (format!("ak::min({a}, {b}) + 0"), |a, b| a.min(b) + 0.0),
            (format!("ak::max({a}, {b}) + 0"), |a, b| a.max(b) + 0.0),
        ];
        for (cpp, rust) in exact {
            let bits = |value: $float| if value.is_nan() { 1 } else { u64::from(value.to_bits()) };
            let cpp = format!("[]({ty} v) {{ return v != v ? 1 : ak::bits<{word}>(v); }}({cpp})");
            $cases.push(case(cpp, move |x, y| bits(rust(float(x), float(y)))));
        }
        float_cases!(@ $cases, a, float, u8 i8 u16 i16 u32 i32 u64 i64);
        let word_of = |word: u64| word as $bits;
        $cases.extend([
            case(format!("ak::count_ones({word}(x))"), move |x, _| word_of(x).count_ones().into()),
            case(format!("ak::leading_zeros({word}(x))"), move |x, _| word_of(x).leading_zeros().into()),
            case(format!("ak::trailing_zeros({word}(x))"), move |x, _| word_of(x).trailing_zeros().into()),
            case(format!("ak::reverse_bits({word}(x))"), move |x, _| word_of(x).reverse_bits().into()),
            case(format!("ak::mul_high({word}(x), {word}(y))"), move |x, y| {
                ((u128::from(word_of(x)) * u128::from(word_of(y))) >> $bits::BITS) as u64
            }),
        ]);
    }};
    (@ $cases:ident, $a:ident, $float:ident, $($int:ident)*) => {$(
        $cases.push(case(format!("ak::saturate<{}>({})", stringify!($int), $a), move |x, _| $float(x) as $int as u64));
    )*};
}

fn exact_helpers_match_rust(rig: &Rig) {
    let single = |word| f32::from_bits(word as u32);
    let mut cases = vec![
        case("ak::f32_to_f16(ak::bits<f32>(u32(x)))", move |x, _| {
            f16::from_f32(single(x)).to_bits().into()
        }),
        case("ak::f32_to_bf16(ak::bits<f32>(u32(x)))", move |x, _| {
            bf16::from_f32(single(x)).to_bits().into()
        }),
    ];
    float_cases!(cases, f32, u32);
    if rig.driver.info().has_f64 {
        float_cases!(cases, f64, u64);
    }
    compare(rig, "exact helpers", &cases, &edge_pairs(), |ours, rust| {
        ours == rust
    });
}

fn transcendental_functions_are_close(rig: &Rig) {
    macro_rules! cases {
        ($float:ident: $($one:ident)*; $($two:ident)*) => {{
            let ty = stringify!($float);
            let bits = |value: $float| u64::from((value as f32).to_bits());
            let (a, b) = (format!("{ty}(x) / 256"), format!("{ty}(y) / 256"));
            let float = |word: u64| word as $float / 256.0;
            [
                $(case(format!("ak::bits<u32>(f32(ak::{}({a})))", stringify!($one)), move |x, _| bits(float(x).$one())),)*
                $(case(format!("ak::bits<u32>(f32(ak::{}({a}, {b})))", stringify!($two)), move |x, y| bits(float(x).$two(float(y)))),)*
                case(format!("ak::bits<u32>(f32(ak::acosh({a} + 2)))"), move |x, _| bits((float(x) + 2.0).acosh())),
                case(format!("ak::bits<u32>(f32(ak::erf({ty}(0.5f))))"), move |_, _| bits(0.520_499_9)),
            ]
        }};
        ($float:ident) => {
            cases!($float: exp exp2 exp_m1 ln ln_1p log2 log10 cbrt sin cos tan asin acos atan sinh cosh tanh asinh atanh; powf hypot atan2)
        };
    }
    let mut cases = Vec::from(cases!(f32));
    cases.extend(
        cases!(f64)
            .into_iter()
            .filter(|_| rig.driver.info().has_f64),
    );
    let pairs: Vec<_> = (1..=128).map(|x| [x, 700 - 3 * x]).collect();
    // OpenCL allows `pow` 16 ulps, the most of any.
    compare(
        rig,
        "transcendental functions",
        &cases,
        &pairs,
        |ours, rust| ours.abs_diff(rust) <= 16,
    );
}

fn every_half_converts(rig: &Rig) {
    let wide = |x| f16::from_bits(x as u16).widen().to_bits();
    let cases = [
        case("ak::bits<u32>(ak::f16_to_f32(u16(x)))", move |x, _| {
            wide(x).into()
        }),
        case("ak::bits<u32>(ak::bf16_to_f32(u16(x)))", |x, _| {
            bf16::from_bits(x as u16).widen().to_bits().into()
        }),
        case("ak::f32_to_f16(ak::bits<f32>(u32(y)))", |_, y| {
            f16::from_f32(f32::from_bits(y as u32)).to_bits().into()
        }),
    ];
    // `y` is halfway to the next f16.
    let pairs: Vec<_> = (0..1 << 16)
        .map(|x| {
            [
                x,
                u64::from(
                    f32::midpoint(f32::from_bits(wide(x)), f32::from_bits(wide(x + 1))).to_bits(),
                ),
            ]
        })
        .collect();
    compare(rig, "halves", &cases, &pairs, |ours, rust| ours == rust);
}

fn warps_and_blocks_cooperate(rig: &Rig) {
    let mut source = kernel(
        "cooperation",
        "  u64* row = data + i * 6;
  u64* sized = (u64*)ak_shared;
  fixed[ak::thread()] = i;
  sized[ak::thread()] = 2 * i;
  ak::fence_block(), ak::fence_device(), ak::fence_system();
  ak::barrier();
  ak::fence_system();
  ak::Chunk<u64> both = {{fixed[127 - ak::thread()], sized[127 - ak::thread()]}};
  *(ak::Chunk<u64>*)row = both;
  row[2] = ak::shuffle(i, ak::warp_size() - 1 - ak::lane());
  row[3] = ak::ballot(i % 3 == 0);
  row[4] = ak::lane();
  row[5] = ak::blocks();",
    );
    source.shared.push(SharedArray {
        ty: "u32".into(),
        name: "fixed".into(),
        len: 128,
    });
    source.dynamic_shared = true;
    let warp = u64::from(rig.driver.info().warp_size);
    for (i, row) in (0..).zip(rig.run(&source, 3, &[0; 3 * 128 * 6]).unwrap().chunks(6)) {
        let votes = (0..warp)
            .filter(|lane| (i - i % warp + lane) % 3 == 0)
            .map(|lane| 1 << lane)
            .sum();
        assert_eq!(
            row,
            [i ^ 127, 2 * (i ^ 127), i ^ (warp - 1), votes, i % warp, 3],
            "thread {i}"
        );
    }
}

fn atomics_count_every_thread(rig: &Rig) {
    let mut types = vec!["i32", "u32", "i64", "u64", "f32"];
    types.extend(rig.driver.info().has_f64.then_some("f64"));
    let (mut body, mut expected) = (String::new(), Vec::new());
    for (index, ty) in types.iter().enumerate() {
        let bitwise = "ak::atomic_or(p(8), T(1 << i % 5)); ak::atomic_xor(p(9), T(i == 3 ? 6 : 0)); ak::atomic_and(p(9), T(7));";
        let bitwise = if ty.starts_with('f') {
            "ak::atomic_store(p(8), T(31)); ak::atomic_store(p(9), T(6));"
        } else {
            bitwise
        };
        body += &format!(
            "  {{
    typedef {ty} T;
    auto p = [=](int slot) {{ return (T*)(data + {index} * 10 + slot); }};
    T* local = (T*)ak_shared;
    ak::barrier();
    if (ak::thread() == 0) ak::atomic_store(local, T(0));
    ak::barrier();
    ak::atomic_add(local, T(3));
    ak::atomic_sub(local, T(1));
    ak::barrier();
    if (ak::thread() == 0) ak::atomic_add(p(0), ak::atomic_load(local));
    ak::atomic_max(p(1), T(i) - T(5));
    ak::atomic_min(p(2), T(5) - T(i));
    ak::atomic_add(p(4), T(1) - ak::atomic_exchange(p(3), T(1)));
    ak::atomic_add(p(6), T(ak::atomic_compare_exchange(p(5), T(0), T(9)) == T(0)));
    ak::atomic_add(p(7), T(1));
    {bitwise}
  }}\n"
        );
        let (max, min) = if ty.starts_with('u') {
            (-1, 0)
        } else {
            (250, -250)
        };
        expected.extend(
            [512, max, min, 1, 1, 9, 1, 256, 31, 6].map(|value: i64| match *ty {
                "f32" => (value as f32).to_bits().into(),
                "f64" => (value as f64).to_bits(),
                "i32" | "u32" => (value as u32).into(),
                _ => value as u64,
            }),
        );
    }
    let mut source = kernel("atomics", &body);
    source.dynamic_shared = true;
    assert_eq!(
        rig.run(&source, 2, &vec![0; expected.len()]).unwrap(),
        expected
    );
}
