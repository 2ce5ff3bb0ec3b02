#ifndef CSIFPGA_MAC_H_
#define CSIFPGA_MAC_H_

#include "csifpga_code.h"
#include "hls_stream.h"
#include <type_traits>

namespace csifpga {

// Multiplies vectors by a matrix, with pixels x inputs x outputs products in each iteration.
//
// An input word takes `chunks` steps of `inputs` values, and an output word `folds` passes of `outputs` values.
//   accumulate:  each input step visits all sums as soon as it arrives; the results leave at the end.
//   otherwise:   each pass visits all input steps, which the first pass keeps; results leave as they are done.
// Weights and biases are integer codes in the order of use, with zeros where a chunk or fold is not full.
// With several `matrices`, each serves an equal run of the vectors.
// The activation's slope is negative_gain / positive_gain, and `shift` takes the result to the output's scale.
template <class in_T, class out_T, class CONFIG>
void mac(hls::stream<in_T> &in, hls::stream<out_T> &out,
         typename CONFIG::weight_t weights[CONFIG::matrices * CONFIG::in_steps * CONFIG::out_steps * CONFIG::outputs * CONFIG::inputs],
         typename CONFIG::bias_t biases[CONFIG::matrices * CONFIG::out_steps * CONFIG::outputs]) {
    typedef ap_int<in_T::value_type::width> input_t;
    typedef typename out_T::value_type result_t;
    typedef ap_int<CONFIG::sum_bits> sum_t;
    // Native integers simulate quickly; synthesis trims them to the widths of the operands and of sum_t.
    typedef typename std::conditional<(sum_t::width > 32), long long, int>::type native_t;
    const int PIXELS = CONFIG::pixels, INPUTS = CONFIG::inputs, OUTPUTS = CONFIG::outputs;
    const int TILE = OUTPUTS * INPUTS;
    const int SUMS = CONFIG::accumulate ? CONFIG::out_steps : 1;
    const int STEPS = CONFIG::in_steps * CONFIG::out_steps, RUN = CONFIG::vectors / CONFIG::matrices;
    const bool KEEP = CONFIG::keeps_inputs;

    #pragma HLS ARRAY_RESHAPE variable=weights type=cyclic factor=TILE dim=1
    #pragma HLS ARRAY_RESHAPE variable=biases type=cyclic factor=OUTPUTS dim=1
    input_t word[CONFIG::chunks][PIXELS * INPUTS];
    #pragma HLS ARRAY_PARTITION variable=word type=complete dim=0
    input_t kept[KEEP ? CONFIG::in_steps : 1][PIXELS * INPUTS];
    #pragma HLS ARRAY_PARTITION variable=kept type=complete dim=2
    sum_t sums[SUMS][PIXELS * OUTPUTS];
    #pragma HLS ARRAY_PARTITION variable=sums type=complete dim=2
    ap_int<result_t::width> results[CONFIG::folds][PIXELS * OUTPUTS];
    #pragma HLS ARRAY_PARTITION variable=results type=complete dim=0

    int step = 0, in_step = 0, out_step = 0, chunk = 0, fold = 0, vector = 0, matrix = 0;

Mac:
    for (int iteration = 0; iteration < CONFIG::iterations; iteration++) {
        #pragma HLS PIPELINE II=1 style=flp
        #pragma HLS DEPENDENCE variable=sums type=inter direction=RAW distance=SUMS true
        const bool last_in = in_step == CONFIG::in_steps - 1, last_out = out_step == CONFIG::out_steps - 1;

        if (out_step == 0 && chunk == 0) {
            const in_T arrived = in.read();
            for (int p = 0; p < PIXELS; p++)
                for (int c = 0; c < CONFIG::chunks; c++)
                    for (int i = 0; i < INPUTS; i++)
                        word[c][p * INPUTS + i] = c * INPUTS + i < CONFIG::in_lanes
                                                      ? code_of(arrived[p * CONFIG::in_lanes + c * INPUTS + i])
                                                      : input_t(0);
        }

        input_t x[PIXELS * INPUTS];
        #pragma HLS ARRAY_PARTITION variable=x type=complete dim=0
        for (int i = 0; i < PIXELS * INPUTS; i++) {
            x[i] = KEEP && out_step > 0 ? kept[KEEP ? in_step : 0][i] : word[chunk][i];
            if (KEEP && out_step == 0)
                kept[KEEP ? in_step : 0][i] = x[i];
        }

        for (int p = 0; p < PIXELS; p++)
            for (int o = 0; o < OUTPUTS; o++) {
                native_t products = 0;
                for (int i = 0; i < INPUTS; i++)
                    products += native_t(x[p * INPUTS + i].to_int()) * weights[(matrix * STEPS + step) * TILE + o * INPUTS + i].to_int();
                const int slot = CONFIG::accumulate ? out_step : 0;
                const int bias = (matrix * CONFIG::out_steps + out_step) * OUTPUTS + o;
                const sum_t before = in_step == 0 ? sum_t(biases[bias]) : sums[slot][p * OUTPUTS + o];
                const sum_t sum = before.to_int64() + products;
                sums[slot][p * OUTPUTS + o] = sum;
                if (last_in) {
                    const long long total = sum.to_int64();
                    const long long rectified = total < 0 ? total * CONFIG::negative_gain : total * CONFIG::positive_gain;
                    results[fold][p * OUTPUTS + o] = round_code<result_t::width, CONFIG::shift>(rectified);
                }
            }

        if (last_in && fold == CONFIG::folds - 1) {
            out_T done;
            for (int p = 0; p < PIXELS; p++)
                for (int lane = 0; lane < CONFIG::out_lanes; lane++)
                    done[p * CONFIG::out_lanes + lane] = value_of<result_t>(results[lane / OUTPUTS][p * OUTPUTS + lane % OUTPUTS]);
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
