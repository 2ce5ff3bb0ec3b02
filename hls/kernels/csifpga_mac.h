#ifndef CSIFPGA_MAC_H_
#define CSIFPGA_MAC_H_

#include "csifpga_code.h"
#include "hls_stream.h"
#include <type_traits>

namespace csifpga {

// Native integers simulate quickly; synthesis trims them to the widths of their operands and results.
template <int BITS> using native_for = typename std::conditional<(BITS > 32), long long, int>::type;

// The multipliers that dense layers take turns on, as wide as the widest layer needs. Any weight fits a short.
template <int INPUTS, int OUTPUTS, int OPERAND_BITS, int TOTAL_BITS> struct Tile {
    static constexpr int inputs = INPUTS, outputs = OUTPUTS;
    typedef typename std::conditional<(OPERAND_BITS > 16), ap_int<OPERAND_BITS>, short>::type operand_t;
    typedef ap_int<TOTAL_BITS> total_t;
};

template <class CONFIG> using tile_of = Tile<CONFIG::inputs, CONFIG::outputs, CONFIG::operand_bits, CONFIG::total_bits>;

// Never inlined, so that an ALLOCATION pragma can hold all its callers to one instance.
template <class TILE>
void multiply_tile(const typename TILE::operand_t x[TILE::inputs], const short weights[TILE::outputs * TILE::inputs],
                   typename TILE::total_t totals[TILE::outputs]) {
    #pragma HLS INLINE off
    #pragma HLS PIPELINE II=1
    #pragma HLS ARRAY_PARTITION variable=x type=complete dim=0
    #pragma HLS ARRAY_PARTITION variable=weights type=complete dim=0
    #pragma HLS ARRAY_PARTITION variable=totals type=complete dim=0
    typedef native_for<TILE::total_t::width> native_t;
    for (int o = 0; o < TILE::outputs; o++) {
        native_t total = 0;
        for (int i = 0; i < TILE::inputs; i++)
            total += native_t(x[i]) * weights[o * TILE::inputs + i];
        totals[o] = total;
    }
}

// One iteration's sums of products, with the weights from `first` on. The last argument says whether they are shared.
template <class CONFIG, class input_t, class native_t>
void sum_products(const input_t x[], const typename CONFIG::weight_t weights[], int first, native_t totals[], std::false_type) {
    #pragma HLS INLINE
    const int INPUTS = CONFIG::inputs, OUTPUTS = CONFIG::outputs;
    for (int v = 0; v < CONFIG::pixels * CONFIG::groups; v++)
        for (int o = 0; o < OUTPUTS; o++) {
            const int filter = v % CONFIG::groups * OUTPUTS + o;
            native_t total = 0;
            for (int i = 0; i < INPUTS; i++)
                total += native_t(x[v * INPUTS + i].to_int()) * weights[first + filter * INPUTS + i].to_int();
            totals[v * OUTPUTS + o] = total;
        }
}

template <class CONFIG, class input_t, class native_t>
void sum_products(const input_t x[], const typename CONFIG::weight_t weights[], int first, native_t totals[], std::true_type) {
    #pragma HLS INLINE
    typedef tile_of<CONFIG> tile;
    typename tile::operand_t operands[tile::inputs];
    #pragma HLS ARRAY_PARTITION variable=operands type=complete dim=0
    short row[tile::outputs * tile::inputs];
    #pragma HLS ARRAY_PARTITION variable=row type=complete dim=0
    typename tile::total_t wide[tile::outputs];
    #pragma HLS ARRAY_PARTITION variable=wide type=complete dim=0
    for (int i = 0; i < tile::inputs; i++)
        operands[i] = x[i].to_int();
    for (int i = 0; i < tile::outputs * tile::inputs; i++)
        row[i] = weights[first + i].to_int();
    multiply_tile<tile>(operands, row, wide);
    for (int o = 0; o < tile::outputs; o++)
        totals[o] = wide[o].to_int64();
}

// Multiplies vectors by a matrix, with pixels x groups x inputs x outputs products in each iteration.
//
// An input word takes `chunks` steps of `inputs` values, and an output word `folds` passes of `outputs` values.
//   accumulate:  each input step visits all sums as soon as it arrives; the results leave at the end.
//   otherwise:   each pass visits all input steps, which the first pass keeps; results leave as they are done.
// Weights and biases are integer codes in the order of use, with zeros where a chunk or fold is not full.
// With several `matrices`, each serves an equal run of the vectors.
// A pixel is `groups` vectors with weights of their own, which take turns in a word, `group_lanes` values at a time.
// The activation's slope is negative_gain / positive_gain, and `shift` takes the result to the output's scale.
template <class in_T, class out_T, class CONFIG>
void mac(hls::stream<in_T> &in, hls::stream<out_T> &out,
         typename CONFIG::weight_t weights[CONFIG::matrices * CONFIG::in_steps * CONFIG::out_steps * CONFIG::groups * CONFIG::outputs * CONFIG::inputs],
         typename CONFIG::bias_t biases[CONFIG::matrices * CONFIG::out_steps * CONFIG::groups * CONFIG::outputs]) {
    typedef ap_int<in_T::value_type::width> input_t;
    typedef typename out_T::value_type result_t;
    typedef ap_int<CONFIG::sum_bits> sum_t;
    typedef native_for<sum_t::width> native_t;
    const int GROUPS = CONFIG::groups, TURN = CONFIG::group_lanes;
    const int VECTORS = CONFIG::pixels * GROUPS, INPUTS = CONFIG::inputs, OUTPUTS = CONFIG::outputs;
    const int BIASES = GROUPS * OUTPUTS, TILE = BIASES * INPUTS;
    const int SUMS = CONFIG::accumulate ? CONFIG::out_steps : 1;
    const int STEPS = CONFIG::in_steps * CONFIG::out_steps, RUN = CONFIG::vectors / CONFIG::matrices;
    const bool KEEP = CONFIG::keeps_inputs;

    #pragma HLS ARRAY_RESHAPE variable=weights type=cyclic factor=TILE dim=1
    #pragma HLS ARRAY_RESHAPE variable=biases type=cyclic factor=BIASES dim=1
    input_t word[CONFIG::chunks][VECTORS * INPUTS];
    #pragma HLS ARRAY_PARTITION variable=word type=complete dim=0
    input_t kept[KEEP ? CONFIG::in_steps : 1][VECTORS * INPUTS];
    #pragma HLS ARRAY_PARTITION variable=kept type=complete dim=2
    sum_t sums[SUMS][VECTORS * OUTPUTS];
    #pragma HLS ARRAY_PARTITION variable=sums type=complete dim=2
    ap_int<result_t::width> results[CONFIG::folds][VECTORS * OUTPUTS];
    #pragma HLS ARRAY_PARTITION variable=results type=complete dim=0

    int step = 0, in_step = 0, out_step = 0, chunk = 0, fold = 0, vector = 0, matrix = 0;

Mac:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        #pragma HLS DEPENDENCE variable=sums type=inter direction=RAW distance=SUMS true
        const bool last_in = in_step == CONFIG::in_steps - 1, last_out = out_step == CONFIG::out_steps - 1;

        if (out_step == 0 && chunk == 0) {
            const in_T arrived = in.read();
            for (int v = 0; v < VECTORS; v++)
                for (int c = 0; c < CONFIG::chunks; c++)
                    for (int i = 0; i < INPUTS; i++) {
                        const int lane = c * INPUTS + i, pixel = v / GROUPS * GROUPS * CONFIG::in_lanes;
                        const int at = pixel + (lane / TURN * GROUPS + v % GROUPS) * TURN + lane % TURN;
                        word[c][v * INPUTS + i] = lane < CONFIG::in_lanes ? code_of(arrived[at]) : input_t(0);
                    }
        }

        input_t x[VECTORS * INPUTS];
        #pragma HLS ARRAY_PARTITION variable=x type=complete dim=0
        for (int i = 0; i < VECTORS * INPUTS; i++) {
            x[i] = KEEP && out_step > 0 ? kept[KEEP ? in_step : 0][i] : word[chunk][i];
            if (KEEP && out_step == 0)
                kept[KEEP ? in_step : 0][i] = x[i];
        }

        native_t products[VECTORS * OUTPUTS];
        #pragma HLS ARRAY_PARTITION variable=products type=complete dim=0
        const std::integral_constant<bool, (CONFIG::shared_stages > 0)> shared{};
        sum_products<CONFIG>(x, weights, (matrix * STEPS + step) * TILE, products, shared);

        for (int v = 0; v < VECTORS; v++)
            for (int o = 0; o < OUTPUTS; o++) {
                const int filter = v % GROUPS * OUTPUTS + o;
                const int slot = CONFIG::accumulate ? out_step : 0;
                const int bias = (matrix * CONFIG::out_steps + out_step) * BIASES + filter;
                const sum_t before = in_step == 0 ? sum_t(biases[bias]) : sums[slot][v * OUTPUTS + o];
                const sum_t sum = before.to_int64() + products[v * OUTPUTS + o];
                sums[slot][v * OUTPUTS + o] = sum;
                if (last_in) {
                    const long long total = sum.to_int64();
                    const long long rectified = total < 0 ? total * CONFIG::negative_gain : total * CONFIG::positive_gain;
                    results[fold][v * OUTPUTS + o] = round_code<result_t::width, CONFIG::shift>(rectified);
                }
            }

        if (last_in && fold == CONFIG::folds - 1) {
            out_T done;
            for (int v = 0; v < VECTORS; v++)
                for (int lane = 0; lane < CONFIG::out_lanes; lane++)
                    done[v * CONFIG::out_lanes + lane] = value_of<result_t>(results[lane / OUTPUTS][v * OUTPUTS + lane % OUTPUTS]);
            out.write(done);
        }

        if (CONFIG::matrices > 1 && last_in && last_out) {
            matrix += vector == RUN - 1;
            vector = vector == RUN - 1 ? 0 : vector + 1;
        }
        step = last_in && last_out ? 0 : step + 1;
        if (!CONFIG::accumulate || last_out) {
            in_step = last_in ? 0 : in_step + 1;
            chunk = chunk == CONFIG::chunks - 1 ? 0 : chunk + 1;
        }
        if (CONFIG::accumulate || last_in) {
            out_step = last_out ? 0 : out_step + 1;
            fold = fold == CONFIG::folds - 1 ? 0 : fold + 1;
        }
    }
}

} // namespace csifpga

#endif
