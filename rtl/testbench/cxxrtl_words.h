// CXXRTL shifts a whole word for each slice that it takes, and for each piece that it joins. On a core's wide
// words that is most of a simulation. These specialisations touch only the piece's own 32-bit chunks.
#include <cxxrtl/cxxrtl.h>

namespace cxxrtl {

template <class Word, size_t STOP, size_t START> struct word_slice : expr_base<slice_expr<Word, STOP, START>> {
    static constexpr size_t bits = STOP - START + 1;
    Word &word;
    word_slice(Word &word) : word(word) {}

    CXXRTL_ALWAYS_INLINE value<bits> val() const {
        constexpr size_t first = START / 32, shift = START % 32;
        value<bits> part;
        for (size_t n = 0; n < part.chunks; n++) {
            part.data[n] = word.data[first + n] >> shift;
            if (shift && first + n < STOP / 32)
                part.data[n] |= word.data[first + n + 1] << (32 - shift) % 32;
        }
        part.data[part.chunks - 1] &= part.msb_mask;
        return part;
    }
    CXXRTL_ALWAYS_INLINE operator value<bits>() const { return val(); }
    CXXRTL_ALWAYS_INLINE void operator=(const value<bits> &part) { word = word.template blit<STOP, START>(part); }
};

template <size_t BITS, size_t STOP, size_t START>
struct slice_expr<value<BITS>, STOP, START> : word_slice<value<BITS>, STOP, START> {
    using word_slice<value<BITS>, STOP, START>::word_slice;
    using word_slice<value<BITS>, STOP, START>::operator=;
};

template <size_t BITS, size_t STOP, size_t START>
struct slice_expr<const value<BITS>, STOP, START> : word_slice<const value<BITS>, STOP, START> {
    using word_slice<const value<BITS>, STOP, START>::word_slice;
};

template <size_t START, class Word, class Piece> CXXRTL_ALWAYS_INLINE void put(Word &word, const Piece &piece) {
    constexpr size_t first = START / 32, shift = START % 32, last = (START + Piece::bits - 1) / 32;
    const value<Piece::bits> &part = piece.val();
    for (size_t n = 0; n < part.chunks; n++) {
        word.data[first + n] |= part.data[n] << shift;
        if (shift && first + n < last)
            word.data[first + n + 1] |= part.data[n] >> (32 - shift) % 32;
    }
}

template <size_t START, class Word, class High, class Low>
CXXRTL_ALWAYS_INLINE void put(Word &word, const concat_expr<High, Low> &joined) {
    put<START>(word, joined.ls_expr);
    put<START + Low::bits>(word, joined.ms_expr);
}

template <class A, class B, class Low>
struct concat_expr<concat_expr<A, B>, Low> : expr_base<concat_expr<concat_expr<A, B>, Low>> {
    typedef concat_expr<A, B> High;
    static constexpr size_t bits = High::bits + Low::bits;
    High &ms_expr;
    Low &ls_expr;
    concat_expr(High &high, Low &low) : ms_expr(high), ls_expr(low) {}

    CXXRTL_ALWAYS_INLINE value<bits> val() const {
        value<bits> word;
        put<0>(word, *this);
        return word;
    }
    CXXRTL_ALWAYS_INLINE operator value<bits>() const { return val(); }
    CXXRTL_ALWAYS_INLINE void operator=(const value<bits> &word) {
        ms_expr = word.template slice<bits - 1, Low::bits>().val();
        ls_expr = word.template slice<Low::bits - 1, 0>().val();
    }
};

} // namespace cxxrtl
