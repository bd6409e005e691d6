#include "addons/mesh/cluster/admission.hpp"

namespace entangle::mesh {
namespace {

constexpr std::uint64_t max_ids_per_block = 1U << 22U;
constexpr std::uint32_t clients_per_block = 4096;

bool has_own_range(const WorldRecord::Run& run) {
    return run.first_id != ServerSettings{}.first_id || run.last_id != ServerSettings{}.last_id;
}

/// Servers that keep the default range take turns in it.
bool have_ids_in_common(const WorldRecord::Run& one, const WorldRecord::Run& other) {
    return (has_own_range(one) || has_own_range(other)) && one.first_id <= other.last_id &&
           other.first_id <= one.last_id;
}

} // namespace

WorldRecord Admission::own_terms() const {
    const ServerSettings& server = context_.host.settings;
    return {.signature = signature_,
            .tick_rate = context_.host.entities.catalog().tick_rate,
            .ticks_per_send = server.ticks_per_send,
            .axes = server.interest.axes,
            .grid = context_.settings.grid,
            .lease = context_.settings.lease,
            .origin = context_.settings.wall_clock(),
            .lineage = random_number()};
}

Result<> Admission::check_terms(const WorldRecord& world) const {
    const WorldRecord own = own_terms();
    const auto differs = [](Cause cause, const std::string& what) {
        return Error{cause, "its " + what + " differs from the world's"};
    };
    if (own.grid != world.grid) {
        return differs(Cause::refused, "MeshSettings::grid");
    }
    // The rest may change while the world is at rest in its checkpoints.
    const auto is_retired = [&](const WorldRecord::Run& run) {
        const Roster::Member* member = context_.roster.find(run.id);
        return member != nullptr ? member->head.is_retired : context_.roster.is_erased(run.id);
    };
    if (std::ranges::all_of(world.runs, is_retired)) {
        return {};
    }
    if (own.signature != world.signature || own.tick_rate != world.tick_rate) {
        return differs(Cause::schema_mismatch, "schema");
    }
    return own.ticks_per_send != world.ticks_per_send
               ? differs(Cause::refused, "ServerSettings::ticks_per_send")
           : own.axes != world.axes   ? differs(Cause::refused, "InterestSettings::axes")
           : own.lease != world.lease ? differs(Cause::refused, "MeshSettings::lease")
                                      : Result<>{};
}

Result<bool> Admission::clear_rivals(WorldRecord& world) {
    const ServerSettings& server = context_.host.settings;
    const WorldRecord::Run own{{}, context_.settings.name, server.first_id, server.last_id};
    std::vector<WorldRecord::Run> kept;
    bool is_clear = true;
    for (const WorldRecord::Run& run : world.runs) {
        const Roster::Member* member = context_.roster.find(run.id);
        if (run.name != own.name && !have_ids_in_common(run, own)) {
            kept.insert(kept.end(), context_.roster.is_erased(run.id) ? 0 : 1, run);
            continue;
        }
        if (context_.roster.is_over(run.id)) {
            continue;
        }
        const std::uint64_t revision = member != nullptr ? member->revision : 0;
        const auto [first, since] =
            rivals_.try_emplace(run.id, revision, context_.now).first->second;
        // The last write of a run that has just died may still be on its way here.
        if (revision != first && context_.now - since < context_.settings.lease / 4) {
            rivals_[run.id].first = revision;
        } else if (revision != first) {
            return Error{
                Cause::refused,
                run.name == own.name
                    ? "a server of that name is running"
                    : "its ServerSettings::first_id and last_id overlap those of server '" +
                          run.name + "'"};
        }
        is_clear &= context_.now - since > context_.expiry();
    }
    world.runs = std::move(kept);
    return is_clear;
}

bool Admission::erase_headless(const WorldRecord& world) {
    const auto headless = std::ranges::find_if(world.runs, [&](const WorldRecord::Run& run) {
        return context_.roster.find(run.id) == nullptr && !context_.roster.is_erased(run.id);
    });
    if (headless == world.runs.end()) {
        return false;
    }
    if (context_.now - rivals_.try_emplace(headless->id, 0, context_.now).first->second.second >
        context_.expiry()) {
        create_head(headless->id, {});
    }
    return true;
}

bool Admission::may_write() const {
    return !is_writing_ && context_.now >= next_write_ && store_->is_current();
}

Result<> Admission::join() {
    const Roster& roster = context_.roster;
    if (!may_write()) {
        return {};
    }
    if (roster.world_revision() != 0 && !roster.world()) {
        const Error& why = roster.world().error();
        return Error{why.cause, "it cannot read the world's record: " + why.message};
    }
    const WorldRecord own = own_terms();
    WorldRecord world = roster.world() ? *roster.world() : own;
    if (Result<> agreed = check_terms(world); !agreed) {
        return erase_headless(world) ? Result<>{} : agreed;
    }
    if (roster.world() && roster.find(RunId::genesis) == nullptr &&
        !roster.is_erased(RunId::genesis)) {
        create_genesis();
        return {};
    }
    const Result<bool> is_clear = clear_rivals(world);
    if (!is_clear || !*is_clear) {
        return is_clear ? Result<>{} : is_clear.error();
    }
    if (!roster.world()) {
        write(std::move(world), {});
        return {};
    }
    std::tie(world.signature, world.tick_rate, world.ticks_per_send, world.axes, world.lease) =
        std::tie(own.signature, own.tick_rate, own.ticks_per_send, own.axes, own.lease);
    const RunId run = world.last_run = RunId{to_number(world.last_run) + 1};
    const ServerSettings& server = context_.host.settings;
    world.runs.push_back({run, context_.settings.name, server.first_id, server.last_id});
    write(world, [this, run, world] {
        world_ = world;
        context_.roster.set_self(run);
    });
    return {};
}

void Admission::create_genesis() {
    const CellGrid& grid = context_.settings.grid;
    Head head{.run = RunId::genesis, .is_retired = true};
    for (std::uint32_t cell = 0; cell < grid.columns * grid.rows + grid.room_cells; ++cell) {
        head.claims.emplace_back(CellId{cell}, 1);
    }
    create_head(RunId::genesis, signer_->seal(head));
}

void Admission::create_head(RunId run, const Buffer& value) {
    is_writing_ = true;
    store_->submit([run, value] { return Store::Request{.writes = {{head_key(run), value, 0}}}; },
                   [this](const Store::Reply& /*reply*/) {
                       is_writing_ = false;
                       next_write_ = context_.now + std::chrono::milliseconds{10};
                   });
}

Admission::Block Admission::id_range() const {
    const ServerSettings& server = context_.host.settings;
    const std::uint64_t first = std::max(to_number(server.first_id), first_leased_id);
    return {first, std::max(first, to_number(server.last_id) + 1)};
}

std::uint64_t Admission::ids_per_block() const {
    const auto [first, end] = id_range();
    return std::clamp<std::uint64_t>((end - first) / 64, 1, max_ids_per_block);
}

Admission::Block Admission::lease_ids(WorldRecord& world) const {
    auto [first, end] = id_range();
    for (const auto& [taken, until] : world.leased_ids) {
        first = taken <= first ? std::max(first, until) : first;
        end = taken > first ? std::min(end, taken) : end;
    }
    if (first >= end) {
        return {};
    }
    end = std::min(end, first + ids_per_block());
    const auto before =
        std::ranges::find(world.leased_ids, first, [](auto& each) { return each.second; });
    (before != world.leased_ids.end() ? before->second : world.leased_ids[first]) = end;
    return {first, end};
}

bool Admission::is_short_of_ids() const {
    return !has_used_all_ids_ && context_.host.lifecycle.ids_left() <= ids_per_block() / 4;
}

bool Admission::is_short_of_clients() const {
    const Result<WorldRecord>& world = context_.roster.world();
    return context_.host.sessions.ids_left() <= clients_per_block / 4 && world &&
           world->next_client < UINT32_MAX - clients_per_block;
}

void Admission::renew_ids() {
    if ((is_short_of_ids() || is_short_of_clients()) && may_write() && context_.roster.world()) {
        write(*context_.roster.world(), [] {});
    }
}

void Admission::write(WorldRecord world, const std::function<void()>& then) {
    const bool wants_ids = then && is_short_of_ids();
    const Block ids = wants_ids ? lease_ids(world) : Block{};
    const std::uint32_t client = world.next_client;
    world.next_client += then && is_short_of_clients() ? clients_per_block : 0;
    world.nonce = random_number();
    is_writing_ = true;
    store_->submit(
        [value = signer_->seal(world), revision = context_.roster.world_revision()] {
            return Store::Request{.writes = {{world_key, value, revision}}};
        },
        [=, this, client_end = world.next_client](const Store::Reply& reply) {
            is_writing_ = false;
            next_write_ = context_.now + std::chrono::milliseconds{10};
            if (reply.status != Store::Reply::Status::done || !then) {
                return;
            }
            has_used_all_ids_ |= wants_ids && ids == Block{};
            if (ids != Block{}) {
                context_.host.lifecycle.set_ids(ids.first, ids.second);
            }
            if (client_end != client) {
                context_.host.sessions.set_ids(client, client_end);
            }
            then();
        });
}

} // namespace entangle::mesh
