#ifndef CSIFPGA_CODE_H_
#define CSIFPGA_CODE_H_

#include "ap_fixed.h"
#include "ap_int.h"

namespace csifpga {

// Between a fixed-point value and its integer code: wires in hardware. range() says so in the documented way,
// but simulates several times more slowly than copying the member that holds the bits.

template <class value_t> ap_int<value_t::width> code_of(const value_t &value) {
    #pragma HLS INLINE
    ap_int<value_t::width> code;
#ifdef __SYNTHESIS__
    code = value.range();
#else
    code.V = value.V;
#endif
    return code;
}

template <class value_t> value_t value_of(const ap_int<value_t::width> &code) {
    #pragma HLS INLINE
    value_t value;
#ifdef __SYNTHESIS__
    value.range() = code;
#else
    value.V = code.V;
#endif
    return value;
}

template <class value_t> int int_of(const value_t &value) {
    #pragma HLS INLINE
    return code_of(value).to_int();
}

template <class value_t, class code_t> void set_code(value_t &value, const code_t &code) {
    #pragma HLS INLINE
    value = value_of<value_t>(code);
}

// code / 2^SHIFT as a BITS-bit code: to nearest with ties to even, then saturated. |code| < 2^53.
template <int BITS, int SHIFT> ap_int<BITS> round_code(long long code) {
    #pragma HLS INLINE
    const int DOWN = SHIFT < 0 ? 0 : SHIFT < 60 ? SHIFT : 60, UP = SHIFT > 0 ? 0 : -SHIFT < BITS ? -SHIFT : BITS;
    const long long MOST = (1LL << (BITS - 1)) - 1, LEAST = -MOST - 1;
    if (DOWN > 0)
        code = (code + (1LL << DOWN) / 2 - 1 + (code >> DOWN & 1)) >> DOWN;
    return code > MOST >> UP ? MOST : code < -(-LEAST >> UP) ? LEAST : code * (1LL << UP);
}

} // namespace csifpga

#endif
