//! Each operator and function, against known values.

use super::support::{assert_gives, input, integers};

#[test]
fn operators_have_the_usual_precedence() {
    for (text, want) in [
        ("1 + 2 * 3", 7.0),
        ("10 - 4 - 3", 3.0),
        ("-2^2", -4.0),
        ("2^3^2", 512.0),
        ("2^-1 * 4", 2.0),
        ("2^20 + 1", 1_048_577.0),
        ("7 / 2", 3.5),
        ("-7 // 2", -4.0),
        ("-7 % n", 3.0),
        ("7 % -5", -3.0),
        ("1e17 % 3", 1.0),
        ("1 // 0.1", 9.0),
        ("1 < 2 && 2 <= 2 || 0", 1.0),
        ("!(3 == 3) + (3 != 4) + (2 > 1) + (1 >= 2)", 2.0),
        ("0 ? 1 : 0 ? 2 : 3", 3.0),
        ("1 +\n  .5e1 # five\n", 6.0),
    ] {
        assert_gives(&format!("y = {text}"), &[], [want]);
    }
}

/// The values are those of Python's `math`.
#[test]
fn functions_give_known_values() {
    for (text, want) in [
        ("abs(-0.3)", 0.3),
        ("sqrt(0.3)", 0.5477225575051661),
        ("rsqrt(0.25)", 2.0),
        ("cbrt(27)", 3.0),
        ("exp(0.3)", 1.3498588075760032),
        ("exp2(3)", 8.0),
        ("expm1(0.3)", 0.3498588075760031),
        ("log(0.3)", -1.2039728043259361),
        ("log2(8)", 3.0),
        ("log10(100)", 2.0),
        ("log1p(0.3)", 0.26236426446749106),
        ("sin(0.3)", 0.29552020666133955),
        ("cos(0.3)", 0.955336489125606),
        ("tan(0.3)", 0.30933624960962325),
        ("asin(0.3)", 0.3046926540153975),
        ("acos(0.3)", 1.2661036727794992),
        ("atan(0.3)", 0.2914567944778671),
        ("sinh(0.3)", 0.3045202934471426),
        ("cosh(0.3)", 1.0453385141288605),
        ("tanh(0.3)", 0.2913126124515909),
        ("erf(0.3)", 0.3286267594591274),
        ("erfc(0.3)", 0.6713732405408726),
        ("sigmoid(0.3)", 0.574442516811659),
        ("floor(-1.5)", -2.0),
        ("ceil(-1.5)", -1.0),
        ("round(2.5)", 3.0),
        ("trunc(-1.5)", -1.0),
        ("sign(-3)", -1.0),
        ("sign(0)", 0.0),
        ("min(1, 2)", 1.0),
        ("max(1, 2)", 2.0),
        ("pow(2, 10)", 1024.0),
        ("hypot(3, 4)", 5.0),
        ("atan2(1, -1) / pi", 0.75),
        ("clamp(7, 0, 5)", 5.0),
        ("clamp(-7, -1, 5)", -1.0),
    ] {
        assert_gives(&format!("y = {text}"), &[], [want]);
    }
}

#[test]
fn gathers_scatters_sorts_and_positions_give_known_values() {
    let inputs = [
        input("x", &[5], &[3.0, -1.0, 7.0, -1.0, 7.0]),
        input("at", &[5], &[2.0, 0.0, 2.0, 9.0, 1.0]),
        input("m", &[2, 3], &[5.0, 1.0, 3.0, 0.0, 8.0, 4.0]),
    ];
    let check = |text: &str, want: &[i32]| {
        assert_gives(text, &inputs, want.iter().copied().map(f64::from));
    };

    check("y[i] = at[i] < n ? x[at[i]] : 0", &[7, 3, 7, 0, -1]);
    check(
        "y[b in 0..3] = 100; y[at[i]] += at[i] < 3 ? x[i] : 0",
        &[99, 107, 110],
    );
    check(
        "y[b in 0..2, c in 0..3] = 0; y[m[r, c] % 2, c] += 1",
        &[1; 6],
    );

    check("y[i in 0..n] = sort[j](x[j])[i]", &[-1, -1, 3, 7, 7]);
    check("y[i in 0..n] = argsort[j](x[j])[i]", &[1, 3, 0, 2, 4]);
    check("y[i in 0..3] = argtopk[j](x[j])[i]", &[2, 4, 0]);
    check("y[r, k in 0..2] = topk[c](m[r, c])[k]", &[5, 3, 8, 4]);
    check("y[k in 0..2, c] = sort[r](m[r, c])[k]", &[0, 1, 3, 5, 8, 4]);
    check("y = argsort[j in 2..n](x[j])[0]", &[3]);
    check("y = sort[j](x[j])[n // 2]", &[3]);

    check("y = argmax[i](x[i])", &[2]);
    check("y = argmin[i](x[i])", &[1]);
    check("y[r] = argmax[c](m[r, c])", &[0, 1]);
    check(
        "y[i in 0..n] = argmax[j in 0..i + 1](x[j])",
        &[0, 0, 2, 2, 2],
    );
}

/// Asserts the value of an expression in which `Z` stands for 0. It is tried as a constant, and
/// again with an index in place of `Z`, so that nothing is folded.
#[track_caller]
fn assert_exact(text: &str, want: i128) {
    let folded = format!("y = {}", text.replace('Z', "0"));
    assert_eq!(integers(&folded), [want], "{folded}");

    let computed = format!("y[i in 0..2] = {}", text.replace('Z', "(i // 2)"));
    assert_eq!(integers(&computed), [want; 2], "{computed}");
}

#[test]
fn integers_are_exact_in_64_bits() {
    assert_exact("i64(2^62 + 1) + Z", (1 << 62) + 1);
    assert_exact("u64(2^64 - 1) + Z", u64::MAX.into());
    assert_exact("(u64(0xffffffffffffffff) + Z) // 10", (1 << 64) / 10);
    assert_exact("(i32(-7) + Z) // 2", -4);
    assert_exact("(i32(-7) + Z) % 5", 3);
    assert_exact("abs(i32(Z) - 5)^27", 5i128.pow(27));
    assert_exact("u8(1 + Z) - u8(3)", -2);
    assert_exact("i64(Z == 0 ? 0x123456789abcdef1 : 0)", 0x123456789abcdef1);
    assert_exact(
        "u32(-1 + Z) * u32(-2) % 1000000007",
        0xffff_ffff * 0xffff_fffe % 1_000_000_007,
    );
}

#[test]
fn integers_compare_by_value_whatever_their_signedness() {
    assert_exact("u64(2^63) + Z > 1", 1);
    assert_exact("i64(-1 + Z) < 2^63", 1);
    assert_exact("u64(Z) < 2^70", 1);
}

#[test]
fn integers_and_casts_wrap() {
    assert_exact("i64(2^63 - 1) + 1 + Z", i64::MIN.into());
    assert_exact("i8(200 + Z) + u8(-1) + u16(2.9)", -56 + 255 + 2);
    assert_exact("(u64(5 + Z) * 2^62 + 1) % 2^64", (1 << 62) + 1);
    assert_exact("u32((bit_xor(2166136261 + Z, 97)) * 16777619)", 0xe40c292c);
    assert_exact(
        "u32((Z + 4000001) * 2654435761)",
        4_000_001 * 2_654_435_761 % (1 << 32),
    );
    assert_exact(
        "u64(1) + (Z + 3) * 0x9E3779B97F4A7C15",
        (1 + 3 * 0x9E37_79B9_7F4A_7C15) % (1 << 64),
    );
    assert_exact("f16(2049 + Z) + 10 * (i32(7 + Z) / 2)", 2048 + 35);
}

#[test]
fn bit_functions_follow_the_width_and_sign_of_their_argument() {
    assert_exact("bit_and(12 + Z, 10)", 8);
    assert_exact("bit_or(12, 10 + Z)", 14);
    assert_exact("bit_xor(12 + Z, 10)", 6);
    assert_exact("shift_left(1 + Z, 62)", 1 << 62);
    assert_exact("shift_right(-8 + Z, 1)", -4);
    assert_exact("shift_right(u64(-1 + Z), 60)", 15);
    assert_exact("shift_right(shift_left(1, 63), 60 + Z)", 8);
    assert_exact("popcount(u8(bit_not(5 + Z)))", 6);
    assert_exact("popcount(i32(-1 + Z))", 32);
}

#[test]
fn reductions_keep_integers_exact() {
    assert_exact("max[k in 0..3](u64(Z) - k)", u64::MAX.into());
    assert_exact("min[k in 0..3](i64(Z) - k)", -2);
    assert_exact("max[k in 0..3](u64(Z) - k) - min[k in 0..3](i64(Z) - k)", 1);
    assert_exact("topk[k in 0..3](u64(Z) - k)[1]", (u64::MAX - 1).into());
    assert_exact("max[k in 0..Z](i32(k))", i32::MIN.into());
    assert_exact(
        "sum[k in 0..3000](i64(2^52 + 1) + Z)",
        3000i64.wrapping_mul((1 << 52) + 1).into(),
    );
}

#[test]
fn a_caret_that_can_only_be_a_power_is_one() {
    let inputs = [input("x", &[2], &[2.0, 3.0])];
    for (text, want) in [
        ("i32(x[i])^2", [4.0, 9.0]),
        ("2^i32(x[i])", [4.0, 8.0]),
        ("x[i]^i", [1.0, 3.0]),
        ("(-1)^i", [1.0, -1.0]),
        ("i^n", [0.0, 1.0]),
        ("pow(i32(x[i]), i32(x[i]))", [4.0, 27.0]),
    ] {
        assert_gives(&format!("y[i in 0..2] = {text}"), &inputs, want);
    }
}
