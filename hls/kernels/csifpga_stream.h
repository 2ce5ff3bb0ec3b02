#ifndef CSIFPGA_STREAM_H_
#define CSIFPGA_STREAM_H_

#include "csifpga_code.h"
#include "hls_stream.h"

namespace csifpga {

// Changes the number of values in a word, moving `piece` of them in each iteration.
template <class in_T, class out_T, class CONFIG> void repack(hls::stream<in_T> &in, hls::stream<out_T> &out) {
    const int IN_PIECES = in_T::size / CONFIG::piece, OUT_PIECES = out_T::size / CONFIG::piece;
    const int STAYING = out_T::size - CONFIG::piece;
    in_T source;
    out_T result;
    int taken = 0, given = 0;

Repack:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        if (taken == 0)
            source = in.read();
        for (int i = 0; i < (int)out_T::size; i++)
            result[i] = i < STAYING ? result[i + CONFIG::piece] : typename out_T::value_type(source[i - STAYING]);
        for (int i = 0; i < (int)in_T::size - CONFIG::piece; i++)
            source[i] = source[i + CONFIG::piece];
        if (given == OUT_PIECES - 1)
            out.write(result);
        taken = taken == IN_PIECES - 1 ? 0 : taken + 1;
        given = given == OUT_PIECES - 1 ? 0 : given + 1;
    }
}

// Joins two vectors: all words of the first, then all of the second.
template <class first_T, class second_T, class out_T, class CONFIG>
void append(hls::stream<first_T> &first, hls::stream<second_T> &second, hls::stream<out_T> &out) {
Append:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        out_T result;
        if (iteration < CONFIG::first_words) {
            const first_T word = first.read();
            for (int i = 0; i < (int)out_T::size; i++)
                result[i] = word[i];
        } else {
            const second_T word = second.read();
            for (int i = 0; i < (int)out_T::size; i++)
                result[i] = word[i];
        }
        out.write(result);
    }
}

// Joins the channels of two images that come several pixels a beat.
template <class first_T, class second_T, class out_T, class CONFIG>
void interleave(hls::stream<first_T> &first, hls::stream<second_T> &second, hls::stream<out_T> &out) {
    const int FIRST = first_T::size / CONFIG::pixels, SECOND = second_T::size / CONFIG::pixels;

Interleave:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const first_T a = first.read();
        const second_T b = second.read();
        out_T result;
        for (int p = 0; p < CONFIG::pixels; p++) {
            for (int c = 0; c < FIRST; c++)
                result[p * (FIRST + SECOND) + c] = a[p * FIRST + c];
            for (int c = 0; c < SECOND; c++)
                result[p * (FIRST + SECOND) + FIRST + c] = b[p * SECOND + c];
        }
        out.write(result);
    }
}

// Applies any function through a table that has an entry for each input code, read as unsigned.
template <class in_T, class out_T, class CONFIG>
void lookup(hls::stream<in_T> &in, hls::stream<out_T> &out,
            typename CONFIG::table_t table[1 << in_T::value_type::width]) {
    #pragma HLS BIND_STORAGE variable=table type=rom_np

Lookup:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const in_T word = in.read();
        out_T result;
        for (int i = 0; i < (int)out_T::size; i++) {
            const ap_uint<in_T::value_type::width> index = code_of(word[i]);
            result[i] = value_of<typename out_T::value_type>(table[index.to_uint()]);
        }
        out.write(result);
    }
}

// PReLU. `slopes` has a code for each channel, `one` is the code of 1, and `shift` gives the output's scale.
template <class in_T, class out_T, class CONFIG>
void leak(hls::stream<in_T> &in, hls::stream<out_T> &out, typename CONFIG::slopes_t slopes[CONFIG::channels]) {
    const int LANES = in_T::size, CHANNELS = CONFIG::channels, TILE = LANES < CHANNELS ? LANES : CHANNELS;
    #pragma HLS ARRAY_RESHAPE variable=slopes type=cyclic factor=TILE dim=1
    int tile = 0;

Leak:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const in_T word = in.read();
        out_T result;
        for (int i = 0; i < LANES; i++) {
            const long long x = int_of(word[i]), slope = x < 0 ? slopes[tile * TILE + i % TILE].to_int() : CONFIG::one;
            set_code(result[i], round_code<out_T::value_type::width, CONFIG::shift>(x * slope));
        }
        out.write(result);
        tile = tile == CHANNELS / TILE - 1 ? 0 : tile + 1;
    }
}

} // namespace csifpga

#endif
