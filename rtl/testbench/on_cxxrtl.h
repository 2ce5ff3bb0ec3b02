// The core as CXXRTL models it. One pass computes a cycle's outputs and the next state; commit() is the edge.
#include "cxxrtl_words.h"

#include "model.cpp"

typedef cxxrtl_design::p_top Top;

template <size_t BITS> char *place(cxxrtl::value<BITS> &signal) { return reinterpret_cast<char *>(signal.data); }
template <size_t BITS> char *place(cxxrtl::wire<BITS> &signal) { return place(signal.curr); }

static void settle(Top &top) {
    static bool one_pass = false; // unless the model has wires that it could not put in order
    if (!one_pass)
        top.p_aclk.set(false), top.step();
    top.prev_p_aclk.set(false), top.p_aclk.set(true);
    one_pass = top.eval();
}

static void tick(Top &top) { top.commit(); }
