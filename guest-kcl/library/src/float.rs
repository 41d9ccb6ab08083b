//! Powers and logarithms that give the official evaluator's last digit.
//!
//! Its results are glibc's, which are almost always the nearest float. What Rust links into
//! WebAssembly is a step away for about one argument in ten, so `f64::powf` and its like will not do.

use std::f64::consts::LOG10_E;

// For these two glibc is no more exact than `libm`, and errs in the same way.
pub(crate) use libm::{expm1, log1p};
pub(crate) use pxfm::{f_exp as exp, f_log as log, f_log2 as log2};

/// `f64::powf`, rounded to the nearest float on every target.
pub fn float_power(base: f64, exponent: f64) -> f64 {
    pxfm::f_pow(base, exponent)
}

/// The logarithms of the mantissa and of the power of two, added. glibc rounds in these same steps.
pub(crate) fn log10(number: f64) -> f64 {
    /// The logarithm of 2, in two parts so that multiplying the first loses nothing.
    const LOG10_2: (f64, f64) = (0.301_029_995_663_611_77, 3.694_239_077_158_931e-13);
    let (mantissa, twos) = match libm::frexp(number) {
        (fraction, exponent @ 1..) => (fraction * 2.0, f64::from(exponent - 1)),
        (fraction, exponent) => (fraction, f64::from(exponent)),
    };
    twos * LOG10_2.1 + LOG10_E * log(mantissa) + twos * LOG10_2.0
}
