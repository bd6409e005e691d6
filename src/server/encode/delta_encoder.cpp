#include "server/encode/delta_encoder.hpp"

namespace entangle::server {
namespace {

/// The sections of a delta whose parcels are all unchanged.
class BareDeltaWriter : public LaneWriter {
public:
    using LaneWriter::LaneWriter;

    [[nodiscard]] std::size_t parcel_count() const { return layout().parcels.size(); }
    [[nodiscard]] bool parcel_flag(std::uint32_t /*index*/) const {
        return out().flag(false), false;
    }
    void parcel(std::uint32_t /*index*/) const {}
};

/// The tail of such a delta, for one that may well fit in a word.
struct MaskWriter {
    wire::WordWriter& word;
    const Delta& delta;

    void still_lanes(Op op) const { put_still_lanes(word, op, delta); }
    [[nodiscard]] std::size_t parcel_count() const { return delta.layout->parcels.size(); }
    [[nodiscard]] bool parcel_flag(std::uint32_t /*index*/) const { return word.put(0, 1), false; }
    void parcel(std::uint32_t /*index*/) const {}
};

} // namespace

ENTANGLE_INLINE void DeltaEncoder::read_columns(const PackSorter::Sorted& pack,
                                                std::size_t first_set,
                                                wire::ColumnCoder::Job& job) {
    const auto rows_of = [&](const auto& row_of) {
        wire::PackOfRows rows;
        for (std::size_t row = 0; row < rows.size(); ++row) {
            rows[row] = row_of(deltas_[pack.places[row]]);
        }
        return rows;
    };
    const std::size_t lanes = pack.layout->lanes.size();
    job.rows = first_set;
    wire::transpose(rows_of([](const Delta& delta) { return delta.row; }), lanes,
                    columns_[first_set]);
    for (std::size_t age = 0; age < job.sets.size(); ++age) {
        job.sets[age] = first_set + 1 + age;
        wire::transpose(rows_of([&](const Delta& delta) { return delta.baselines[age]; }), lanes,
                        columns_[job.sets[age]]);
    }
    wire::transpose(rows_of([](const Delta& delta) { return delta.extrapolator.row(); }),
                    std::size(job.terms.of), job.terms.of);
}

ENTANGLE_INLINE void DeltaEncoder::encode(std::span<const PackSorter::Sorted> packs) {
    const Layout& layout = *packs[0].layout;
    columns_.shape(4 * max_packs, layout.lanes.size());
    for (std::size_t index = 0; index < packs.size(); ++index) {
        read_columns(packs[index], 4 * index, jobs_[index]);
    }
    coder_.code(layout.lanes, columns_, std::span{jobs_}.first(packs.size()));
    for (std::size_t index = 0; index < packs.size(); ++index) {
        const wire::CodedColumns& coded = jobs_[index].coded;
        const PackOfRecords made{coded};
        for (std::size_t row = 0; row < packs[index].count; ++row) {
            const std::size_t place = packs[index].places[row];
            *records_[place] = wire::lane_of(made.unfinished, row) == 0
                                   ? made.records[row]
                                   : finish(deltas_[place], coded, row);
        }
    }
}

void DeltaEncoder::flush() {
    base::with_simd([&] {
        const auto layout_of = [&](std::size_t place) { return deltas_[place].layout; };
        std::array<PackSorter::Sorted, max_packs> packs;
        for (PackSorter sorter{std::exchange(count_, 0)}; !sorter.is_done();) {
            std::size_t count = 0;
            do {
                packs[count++] = sorter.next(layout_of);
            } while (count < max_packs && !sorter.is_done() &&
                     layout_of(sorter.next_place()) == packs[0].layout);
            encode(std::span{packs}.first(count));
        }
    });
}

ENTANGLE_FLATTEN RecordBits DeltaEncoder::finish(const Delta& delta,
                                                 const wire::CodedColumns& coded, std::size_t row) {
    const unsigned size = wire::lane_of(coded.residuals.size, row);
    if (wire::lane_of(coded.unusual, row) == 0 && size <= RecordBits::max_short_size &&
        wire::lane_of(coded.still_changed, row) != 0) {
        wire::WordWriter word{0, terse_escape_bits};
        put_op(word, Op::delta_with_mask);
        word.put(coded.residuals.bits_of(row), size);
        const MaskWriter writer{word, delta};
        walk_record_tail(Op::delta_with_mask, writer);
        if (word.size <= RecordBits::max_short_size) {
            return {word.bits, word.size};
        }
    }
    return base::with_simd([&] {
        return long_records_.make([&](wire::BitWriter& out) {
            BareDeltaWriter writer{out, delta, restated_};
            const Op op = op_for(delta);
            put_op(out, op);
            walk_delta(op, writer);
        });
    });
}

} // namespace entangle::server
