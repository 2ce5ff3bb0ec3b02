#ifndef CSIFPGA_SEARCH_H_
#define CSIFPGA_SEARCH_H_

#include "csifpga_code.h"
#include "hls_stream.h"

namespace csifpga {

// The label of a complex image's first strongest pixel.
template <class in_T, class out_T, class CONFIG>
void peak(hls::stream<in_T> &in, hls::stream<out_T> &out, typename CONFIG::labels_t labels[CONFIG::labels_size]) {
    const int PIXELS = in_T::size / 2;
    unsigned most = 0;
    int best = 0;

Peak:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const in_T word = in.read();
        unsigned strongest = 0;
        int lane = 0;
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            const int real = int_of(word[2 * pixel]), imaginary = int_of(word[2 * pixel + 1]);
            const unsigned energy = unsigned(real * real) + unsigned(imaginary * imaginary);
            if (energy > strongest)
                strongest = energy, lane = pixel;
        }
        if (strongest > most)
            most = strongest, best = iteration * PIXELS + lane;
        if (iteration == CONFIG::iterations - 1) {
            out_T label;
            set_code(label[0], labels[best]);
            out.write(label);
        }
    }
}

// The list that the input names.
template <class in_T, class out_T, class CONFIG>
void shortlist(hls::stream<in_T> &in, hls::stream<out_T> &out, typename CONFIG::lists_t lists[CONFIG::lists_size]) {
    const int LANES = out_T::size, LISTS = CONFIG::lists_size / (LANES * CONFIG::iterations);
    #pragma HLS ARRAY_RESHAPE variable=lists type=cyclic factor=LANES dim=1
    int list = 0;

Shortlist:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        if (iteration == 0)
            list = int_of(in.read()[0]) & (LISTS - 1);
        out_T entries;
        for (int i = 0; i < LANES; i++)
            set_code(entries[i], lists[(list * CONFIG::iterations + iteration) * LANES + i]);
        out.write(entries);
    }
}

// Keeps an image, then tries each entry that arrives with each shift, `parallel` paths an iteration.
//
// A path's correlation is interpolated from taps x taps pixels. Pixel (r, c) is in bank (r, c) modulo taps, so a
// patch takes one from each bank, and `interpolation` has the weights in the banks' order. `bases` is entries x
// paths x coordinates.
template <class image_T, class entry_T, class out_T, class CONFIG>
void match(hls::stream<image_T> &image, hls::stream<entry_T> &entries, hls::stream<out_T> &out,
           typename CONFIG::places_t places[CONFIG::places_size], typename CONFIG::shifts_t shifts[CONFIG::shifts_size],
           typename CONFIG::bases_t bases[CONFIG::bases_size],
           typename CONFIG::interpolation_t interpolation[CONFIG::interpolation_size],
           typename CONFIG::grades_t grades[CONFIG::grades_size]) {
    const int TAPS = CONFIG::taps, PATHS = CONFIG::paths, AT_ONCE = CONFIG::parallel, VALUES = 2 * PATHS;
    const int PIXELS = image_T::size / 2, PITCH = CONFIG::width / TAPS, PHASES = TAPS << CONFIG::phase_bits;
    const int ENTRIES = CONFIG::places_size / VALUES, SHIFTS = CONFIG::shifts_size / 2;
    const int BITS = image_T::value_type::width, FRACTION = BITS - 1, PLACE_ROW = 2 * AT_ONCE, BASIS_ROW = PATHS * AT_ONCE;
    const int CELLS = CONFIG::graded ? CONFIG::grades_size / VALUES : 1;
    #pragma HLS ARRAY_RESHAPE variable=places type=cyclic factor=PLACE_ROW dim=1
    #pragma HLS ARRAY_RESHAPE variable=bases type=cyclic factor=BASIS_ROW dim=1
    #pragma HLS BIND_STORAGE variable=interpolation type=rom_np
    #pragma HLS BIND_STORAGE variable=grades type=rom_np
    ap_int<BITS> banks[AT_ONCE][TAPS * TAPS * 2][CONFIG::height / TAPS * PITCH];
    #pragma HLS ARRAY_PARTITION variable=banks type=complete dim=1
    #pragma HLS ARRAY_PARTITION variable=banks type=complete dim=2
    long long sums[VALUES], most = 0;
    #pragma HLS ARRAY_PARTITION variable=sums type=complete dim=0
    int best[2 + VALUES];
    #pragma HLS ARRAY_PARTITION variable=best type=complete dim=0
    int row = 0, column = 0, entry = 0, first_path = 0, shift = 0, member = 0;

Match:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        if (row < CONFIG::height) {
            const image_T word = image.read();
            for (int bank = 0; bank < TAPS * TAPS; bank++)
                if (bank / TAPS == row % TAPS && bank % TAPS / PIXELS == column % TAPS / PIXELS)
                    for (int copy = 0; copy < AT_ONCE; copy++)
                        for (int part = 0; part < 2; part++)
                            banks[copy][2 * bank + part][row / TAPS * PITCH + column / TAPS] =
                                code_of(word[2 * (bank % PIXELS) + part]);
            row += column == CONFIG::width - PIXELS;
            column = column == CONFIG::width - PIXELS ? 0 : column + PIXELS;
            continue;
        }

        if (first_path == 0 && shift == 0)
            entry = int_of(entries.read()[0]) & (ENTRIES - 1);
        for (int value = 0; value < VALUES; value++)
            sums[value] = first_path == 0 ? 0 : sums[value];
        for (int copy = 0; copy < AT_ONCE; copy++) {
            const int path = entry * PATHS + first_path + copy;
            const int y = places[2 * path].to_int() + shifts[2 * shift].to_int();
            const int x = places[2 * path + 1].to_int() + shifts[2 * shift + 1].to_int();
            for (int part = 0; part < 2; part++) {
                long long patch = 0;
                for (int r = 0; r < TAPS; r++) {
                    long long line = 0;
                    for (int c = 0; c < TAPS; c++) {
                        const int address = ((y >> CONFIG::phase_bits) + TAPS - 1 - r) / TAPS * PITCH +
                                            ((x >> CONFIG::phase_bits) + TAPS - 1 - c) / TAPS;
                        line += banks[copy][2 * (r * TAPS + c) + part][address].to_int() *
                                interpolation[(PHASES + (x & (PHASES - 1))) * TAPS + c].to_int();
                    }
                    patch += round_code<BITS, FRACTION>(line).to_int() * interpolation[(y & (PHASES - 1)) * TAPS + r].to_int();
                }
                const int correlation = round_code<BITS, FRACTION>(patch).to_int();
                for (int coordinate = 0; coordinate < PATHS; coordinate++)
                    sums[2 * coordinate + part] += correlation * bases[path * PATHS + coordinate].to_int();
            }
        }
        const bool scored = first_path == PATHS - AT_ONCE, tried = scored && shift == SHIFTS - 1;
        const bool group_ends = tried && member == CONFIG::members - 1;

        int coordinates[VALUES];
        #pragma HLS ARRAY_PARTITION variable=coordinates type=complete dim=0
        long long energy = 0;
        for (int value = 0; value < VALUES; value++) {
            coordinates[value] = round_code<BITS, CONFIG::basis_fraction>(sums[value]).to_int();
            energy += coordinates[value] * coordinates[value];
        }
        if (scored && ((member == 0 && shift == 0) || energy > most)) {
            most = energy, best[0] = entry, best[1] = shift;
            for (int value = 0; value < VALUES; value++)
                best[2 + value] = coordinates[value];
        }
        if (group_ends) {
            out_T result;
            for (int i = 0; i < (int)out_T::size; i++)
                set_code(result[i], i < 2 ? best[i] : grades[(i - 2) * CELLS + (best[i] * CELLS >> BITS & (CELLS - 1))].to_int());
            out.write(result);
        }
        member = group_ends ? 0 : member + tried;
        shift = tried ? 0 : shift + scored;
        first_path = scored ? 0 : first_path + AT_ONCE;
    }
}

// From match()'s codeword to the paths' complex gains, rows and columns. `bases` is entries x coordinates x paths.
template <class in_T, class out_T, class CONFIG>
void expand(hls::stream<in_T> &in, hls::stream<out_T> &out, typename CONFIG::places_t places[CONFIG::places_size],
            typename CONFIG::shifts_t shifts[CONFIG::shifts_size], typename CONFIG::bases_t bases[CONFIG::bases_size],
            typename CONFIG::levels_t levels[CONFIG::levels_size]) {
    const int PATHS = CONFIG::paths, VALUES = 2 * PATHS, BASIS = PATHS * PATHS, GRADES = CONFIG::levels_size / VALUES;
    #pragma HLS ARRAY_RESHAPE variable=places type=cyclic factor=VALUES dim=1
    #pragma HLS ARRAY_RESHAPE variable=bases type=cyclic factor=BASIS dim=1
    #pragma HLS ARRAY_PARTITION variable=levels type=block factor=VALUES dim=1

Expand:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        const in_T codeword = in.read();
        const int entry = int_of(codeword[0]) & (CONFIG::places_size / VALUES - 1);
        const int shift = int_of(codeword[1]) & (CONFIG::shifts_size / 2 - 1);
        out_T result;
        for (int value = 0; value < VALUES; value++) {
            const int path = value / 2, part = value % 2;
            long long gain = 0;
            for (int coordinate = 0; coordinate < PATHS; coordinate++) {
                const int field = 2 * coordinate + part;
                gain += bases[entry * BASIS + coordinate * PATHS + path].to_int() *
                        levels[field * GRADES + (int_of(codeword[2 + field]) & (GRADES - 1))].to_int();
            }
            set_code(result[value], round_code<out_T::value_type::width, CONFIG::shift>(gain));
            set_code(result[(2 + part) * PATHS + path], places[entry * VALUES + value].to_int() + shifts[2 * shift + part].to_int());
        }
        out.write(result);
    }
}

} // namespace csifpga

#endif
