#ifndef CSIFPGA_LINK_H_
#define CSIFPGA_LINK_H_

#include "csifpga_code.h"
#include "hls_stream.h"

namespace csifpga {

// Sums a frame's energy E, and gives (gain, shift): 4^top <= E 4^shift < 4^(top + 1), whose leading bits
// choose the gain.
template <class in_T, class out_T, class CONFIG>
void level(hls::stream<in_T> &in, hls::stream<out_T> &out, typename CONFIG::gains_t gains[CONFIG::gains_size]) {
    typedef ap_uint<2 * CONFIG::top + 2> energy_t;
    energy_t energy = 0;

Level:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const in_T word = in.read();
        long long part = 0;
        for (int i = 0; i < (int)in_T::size; i++)
            part += int_of(word[i]) * int_of(word[i]);
        energy += part;
        if (iteration == CONFIG::iterations - 1) {
            const long long total = energy.to_int64();
            int shift = 0;
            for (int k = 1; k <= CONFIG::top; k++)
                shift += total < 1LL << 2 * k;
            out_T found;
            set_code(found[0], gains[(total << 2 * shift) >> CONFIG::mantissa_shift]);
            set_code(found[1], shift);
            out.write(found);
        }
    }
}

// Scales a frame by what level() found for it.
template <class in_T, class level_T, class out_T, class CONFIG>
void amplify(hls::stream<in_T> &in, hls::stream<level_T> &levels, hls::stream<out_T> &out) {
    level_T found;

Amplify:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const in_T word = in.read();
        if (iteration == 0)
            found = levels.read();
        out_T result;
        for (int i = 0; i < (int)out_T::size; i++) {
            const ap_int<CONFIG::top + 2> shifted = int_of(word[i]) * (1LL << (int_of(found[1]) & 31));
            set_code(result[i], round_code<out_T::value_type::width, CONFIG::shift>(shifted.to_int64() * int_of(found[0])));
        }
        out.write(result);
    }
}

// Rewires one word. `wiring` has, for each bit of each output, the input's bit counted over the word, or -1.
template <class in_T, class out_T, class CONFIG>
void pack(hls::stream<in_T> &in, hls::stream<out_T> &out, typename CONFIG::wiring_t wiring[CONFIG::wiring_size]) {
    const int IN_BITS = in_T::value_type::width, OUT_BITS = out_T::value_type::width;
    #pragma HLS ARRAY_PARTITION variable=wiring type=complete dim=0

Pack:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const in_T word = in.read();
        out_T result;
        for (int i = 0; i < (int)out_T::size; i++) {
            int code = 0;
            for (int bit = 0; bit < OUT_BITS; bit++) {
                const int source = wiring[i * OUT_BITS + bit].to_int();
                if (source >= 0)
                    code |= (int_of(word[source / IN_BITS]) >> source % IN_BITS & 1) << bit;
            }
            set_code(result[i], code);
        }
        out.write(result);
    }
}

// Keeps a complex image, then gives its columns again for each row of a transform's result.
// An output word is, for each pixel of an input word, `parallel` rows.
template <class in_T, class out_T, class CONFIG> void recall(hls::stream<in_T> &in, hls::stream<out_T> &out) {
    const int ROWS = CONFIG::parallel, WORDS = CONFIG::height / ROWS, GROUPS = 2 * CONFIG::width / in_T::size;
    in_T kept[ROWS][GROUPS * WORDS];
    #pragma HLS ARRAY_PARTITION variable=kept type=complete dim=1
    int group = 0, bank = 0, word = 0, address = 0;

Recall:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        if (iteration < CONFIG::height * GROUPS) {
            kept[bank][group * WORDS + word] = in.read();
            word += group == GROUPS - 1 && bank == ROWS - 1;
            bank = group < GROUPS - 1 ? bank : bank == ROWS - 1 ? 0 : bank + 1;
            group = group == GROUPS - 1 ? 0 : group + 1;
        } else {
            out_T columns;
            for (int row = 0; row < ROWS; row++) {
                const in_T pixels = kept[row][address];
                for (int i = 0; i < (int)in_T::size; i++)
                    columns[(i / 2 * ROWS + row) * 2 + i % 2] = pixels[i];
            }
            out.write(columns);
            address = address == GROUPS * WORDS - 1 ? 0 : address + 1;
        }
    }
}

// The index of a word's largest value; of the first, if several are.
template <class in_T, class out_T, class CONFIG> void argmax(hls::stream<in_T> &in, hls::stream<out_T> &out) {
ArgMax:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const in_T word = in.read();
        int best = 0, most = int_of(word[0]);
        for (int i = 1; i < (int)in_T::size; i++)
            if (int_of(word[i]) > most) {
                best = i;
                most = int_of(word[i]);
            }
        out_T result;
        set_code(result[0], best);
        out.write(result);
    }
}

// Keeps a word's first groups of values, one more than the class, and clears the others.
template <class in_T, class class_T, class out_T, class CONFIG>
void keep(hls::stream<in_T> &in, hls::stream<class_T> &classes, hls::stream<out_T> &out) {
Keep:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const in_T word = in.read();
        const int chosen = int_of(classes.read()[0]) & ((1 << CONFIG::class_bits) - 1);
        out_T result;
        for (int i = 0; i < (int)out_T::size; i++)
            set_code(result[i], i / CONFIG::group <= chosen ? int_of(word[i]) : 0);
        out.write(result);
    }
}

// The channel model. Each path's gain is turned to the row's antenna and rounded, then to each subcarrier.
template <class in_T, class out_T, class CONFIG>
void synthesise(hls::stream<in_T> &in, hls::stream<out_T> &out,
                typename CONFIG::phasors_t phasors[CONFIG::phasors_size]) {
    const int PATHS = CONFIG::paths, PIXELS = CONFIG::parallel, MASK = CONFIG::phasors_size / 2 - 1;
    const int BITS = in_T::value_type::width;
    #pragma HLS BIND_STORAGE variable=phasors type=rom_np
    in_T paths;
    const int USERS = CONFIG::user_antennas;
    int row = 1 - CONFIG::height, user = 1 - USERS, column = 1 - CONFIG::width; // twice the distance from the middle

Synthesise:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        if (iteration == 0)
            paths = in.read();
        long long sums[2 * PIXELS] = {};
        #pragma HLS ARRAY_PARTITION variable=sums type=complete dim=0
        for (int path = 0; path < PATHS; path++) {
            const int real = int_of(paths[2 * path]), imaginary = int_of(paths[2 * path + 1]);
            const int direction = int_of(paths[2 * PATHS + path]), delay = int_of(paths[3 * PATHS + path]);
            const int arrival = USERS > 1 ? int_of(paths[in_T::size - PATHS + path]) : 0;
            const int across = 2 * ((direction * row + arrival * user) >> CONFIG::row_shift & MASK);
            const int cosine = phasors[across].to_int(), sine = phasors[across + 1].to_int();
            const int a = round_code<BITS, CONFIG::sine_fraction>(real * cosine - imaginary * sine).to_int();
            const int b = round_code<BITS, CONFIG::sine_fraction>(real * sine + imaginary * cosine).to_int();
            const int turn = delay * column;
            for (int pixel = 0; pixel < PIXELS; pixel++) {
                const int along = 2 * ((turn + 2 * pixel * delay) >> CONFIG::column_shift & MASK);
                const int c = phasors[along].to_int(), s = phasors[along + 1].to_int();
                sums[2 * pixel] += a * c - b * s;
                sums[2 * pixel + 1] += a * s + b * c;
            }
        }
        out_T result;
        for (int i = 0; i < 2 * PIXELS; i++)
            set_code(result[i], round_code<out_T::value_type::width, CONFIG::shift>(sums[i]));
        out.write(result);

        const bool row_ends = column == CONFIG::width + 1 - 2 * PIXELS;
        row += row_ends && user == USERS - 1 ? 2 : 0;
        user = !row_ends ? user : user == USERS - 1 ? 1 - USERS : user + 2;
        column = row_ends ? 1 - CONFIG::width : column + 2 * PIXELS;
    }
}

} // namespace csifpga

#endif
