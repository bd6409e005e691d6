#pragma once

#include "addons/mesh/context.hpp"

namespace entangle::mesh {

/// Enters a server in the world's record, or finds why it may not join. From then on it keeps the
/// server supplied with ids that no other run has had.
class Admission {
public:
    Admission(const Context& context, Store& store, const Signer& signer, std::uint64_t signature)
        : context_{context}, store_{&store}, signer_{&signer}, signature_{signature} {}

    /// Sets the roster's `self` once the server is admitted. Fails if it never will be.
    Result<> join();
    void renew_ids();
    /// As it was when the server was admitted.
    [[nodiscard]] const WorldRecord& world() const { return world_; }

private:
    /// A stretch of ids, up to its end.
    using Block = std::pair<std::uint64_t, std::uint64_t>;

    [[nodiscard]] WorldRecord own_terms() const;
    [[nodiscard]] Result<> check_terms(const WorldRecord& world) const;
    /// Drops the runs that have ended. Returns false while one with this server's name or ids may
    /// be alive, and fails once it has proved to be.
    Result<bool> clear_rivals(WorldRecord& world);
    /// Fences out a run that has died before its first checkpoint, once it has been silent for long
    /// enough. Returns whether there is any that has written none.
    bool erase_headless(const WorldRecord& world);
    void create_genesis();
    /// Does nothing if the run has one.
    void create_head(RunId run, const Buffer& value);
    [[nodiscard]] Block id_range() const;
    [[nodiscard]] std::uint64_t ids_per_block() const;
    /// Blank if the server's range is used up.
    [[nodiscard]] Block lease_ids(WorldRecord& world) const;
    /// Leases what the server is short of, and writes the record. `then` is called if that is done.
    void write(WorldRecord world, const std::function<void()>& then);
    [[nodiscard]] bool is_short_of_ids() const;
    [[nodiscard]] bool is_short_of_clients() const;
    [[nodiscard]] bool may_write() const;

    Context context_;
    Store* store_;
    const Signer* signer_;
    std::uint64_t signature_;
    WorldRecord world_;
    bool is_writing_ = false;
    Time next_write_{};
    bool has_used_all_ids_ = false;
    /// By rival: the revision of its head, and since when it has had that.
    std::map<RunId, std::pair<std::uint64_t, Time>> rivals_;
};

} // namespace entangle::mesh
