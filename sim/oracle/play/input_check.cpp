#include "oracle/play/input_check.hpp"

#include "oracle/visibility.hpp"

namespace sim {
namespace {

/// Presses in more ticks in a row than this are a held key, and a late one goes on the newest
/// input.
constexpr int longest_run = 6;

/// On a server's entity: its last input that was no press.
struct LastHeld {
    Command command;
};

} // namespace

void InputCheck::note_given(const entangle::Client& client, entt::entity pawn,
                            const Command& command) {
    const NetRef ref = client.ref(pawn);
    const Tick known = client.confirmed_tick(pawn).value_or(Tick{});
    Tick& first =
        first_ticks_.try_emplace({command.stamp, command.author}, client.tick() + 1).first->second;
    first = std::min(first, client.tick() + 1);
    bool is_new = command.fire;
    for (Press& press : presses_[ref.id]) {
        if (press.client == client.id() && press.pawn == ref && !press.taken) {
            press.last_stamp = command.stamp;
            press.held = press.held && command.fire;
            is_new = is_new && !press.held;
        }
    }
    if (is_new) {
        presses_[ref.id].push_back({client.id(), ref, command.stamp, command.stamp, known});
    }
}

void InputCheck::note_predicted(const entangle::Step& step, ClientId client) {
    // After a jump back, the client gives its present input for earlier ticks too.
    const Tick before = stepped_[client];
    stepped_[client] = step.replaying() ? before : step.tick();
    const bool went_back = !step.replaying() && before >= step.tick();
    const bool went_ahead = !step.replaying() && before + 1 < step.tick();
    if (went_back && !first_ticks_.empty()) {
        stamp_at_jump_[client] = first_ticks_.rbegin()->first.first;
    }
    std::set<NetRef> driven;
    std::set<NetRef> fired;
    for (const auto [pawn, command] : step.registry().view<const Command>().each()) {
        if (command.author == client) {
            driven.insert(identity_of(step.registry(), pawn));
        }
        if (command.fire) {
            fired.insert(identity_of(step.registry(), pawn));
        }
        given_.emplace(step.tick(), identity_of(step.registry(), pawn).id, command.stamp);
        if (went_back) {
            first_ticks_[{command.stamp, command.author}] = Tick{};
        } else if (went_ahead && command.fire) {
            // The tick that the input was given for was skipped, so this one takes its press.
            put_off_[{command.stamp, command.author}] = step.tick();
        }
    }
    if (!step.replaying()) {
        take_presses(step, client, driven, fired);
    }
}

/// A tick takes one press of each entity's, unless it had one before a jump back. The client drops
/// those of an entity that it has lost.
void InputCheck::take_presses(const entangle::Step& step, ClientId client,
                              const std::set<NetRef>& driven, const std::set<NetRef>& fired) {
    const bool is_repeat = step.tick() <= highest_stepped_[client];
    highest_stepped_[client] = std::max(highest_stepped_[client], step.tick());
    for (auto& [id, presses] : presses_) {
        bool has_taken = false;
        for (Press& press : presses) {
            const bool waits =
                is_repeat && driven.contains(press.pawn) && !fired.contains(press.pawn);
            press.held = press.held && press.client != client;
            if (press.client == client && !press.taken && !waits) {
                press.taken = !has_taken;
                if (!has_taken && driven.contains(press.pawn)) {
                    has_taken = true;
                    auto& [last_tick, run] = runs_[id];
                    run = std::exchange(last_tick, step.tick()) == step.tick() - 1 ? run + 1 : 1;
                    press.run = run;
                }
            }
        }
    }
}

void InputCheck::check_applied(const entangle::Step& step) {
    entt::registry& registry = step.registry();
    on_time_.clear();
    for (const auto [pawn, command] : step.view<const Command>().each()) {
        if (command == Command{} || !is_replicated(registry, pawn)) {
            continue;
        }
        const NetRef ref = identity_of(registry, pawn);
        const bool is_on_time = given_.contains({step.tick(), ref.id, command.stamp});
        if (is_on_time) {
            on_time_.insert(ref);
        }
        if (command.author != step.server()->owner_of(pawn)) {
            findings_.add(promise::inputs,
                          "entity {} is driven by client {}, which does not own it", name(ref),
                          number(command.author));
        } else if (command.fire) {
            check_not_early(ref, command, step);
            findings_.count("late presses", is_on_time ? 0 : 1);
            check_press(ref, command);
        } else if (command.author != ClientId::none) {
            check_held({registry, pawn}, command, step.tick());
        }
    }
    findings_.count("inputs on time", on_time_.size());
    given_.erase(given_.begin(), given_.lower_bound({step.tick() + 1, entangle::NetId{}, 0}));
}

/// A press does not wait for its tick if its clock has run far ahead, or has jumped back since.
void InputCheck::check_not_early(NetRef pawn, const Command& command, const entangle::Step& step) {
    const Tick first = std::exchange(first_ticks_[{command.stamp, command.author}], Tick{});
    const auto put_off = put_off_.extract({command.stamp, command.author});
    const std::int64_t early =
        (put_off && first != Tick{} ? put_off.mapped() : first) - step.tick();
    const std::int64_t longest_wait = std::max(std::lround(1 / step.dt()), 16L);
    if (early > 0 && early <= longest_wait && command.stamp > stamp_at_jump_[command.author]) {
        findings_.add(promise::presses,
                      "entity {} has the press in input {} of client {} {} ticks early", name(pawn),
                      command.stamp, number(command.author), early);
    }
}

void InputCheck::check_held(entt::handle pawn, const Command& command, Tick tick) {
    const Command last = std::exchange(pawn.get_or_emplace<LastHeld>().command, command);
    const NetRef ref = pawn.get<entangle::Identity>().ref;
    if (last.author == command.author && last.stamp > command.stamp) {
        findings_.add(promise::inputs, "entity {} is driven by input {}, after the newer {}",
                      name(ref), command.stamp, last.stamp);
    }
    const auto first = first_ticks_.find({command.stamp, command.author});
    if (!on_time_.contains(ref) && command != last &&
        (first == first_ticks_.end() || first->second > tick)) {
        findings_.add(promise::inputs,
                      "entity {} is driven by input {}, which client {} gave for a later tick",
                      name(ref), command.stamp, number(command.author));
    }
}

void InputCheck::check_press(NetRef pawn, const Command& command) {
    findings_.count("presses checked");
    std::deque<Press>& presses = presses_[pawn.id];

    const auto seen = std::ranges::find_if(presses, [&](const Press& press) {
        return press.client == command.author && press.first_stamp <= command.stamp &&
               (press.run > longest_run || command.stamp <= press.last_stamp);
    });
    if (seen == presses.end()) {
        findings_.add(promise::presses,
                      "entity {} has a press in input {} of client {}, which is repeated, out of "
                      "order or made up",
                      name(pawn), command.stamp, number(command.author));
        return;
    }
    if (command.stamp > seen->last_stamp) {
        findings_.count("presses moved to newer input");
        moved_.emplace(pawn.id, command.stamp);
    }
    if (seen->run > longest_run && !is_owed(*seen)) {
        for (Press& later : presses) {
            later.is_doubtful |= later.first_stamp <= command.stamp;
        }
    }
    for (const Press& earlier : std::ranges::subrange{presses.begin(), seen}) {
        if (earlier.client == command.author && is_owed(earlier)) {
            findings_.add(
                promise::presses,
                "entity {} has the press in input {} of client {}, but never had that in {}",
                name(pawn), command.stamp, number(command.author), earlier.first_stamp);
        }
    }
    std::erase_if(presses, [&, last = seen->first_stamp](const Press& press) {
        return press.client == command.author && press.first_stamp <= last;
    });
}

bool InputCheck::is_owed(const Press& press) const {
    return !press.is_doubtful &&
           history_.always_owned(press.client, press.pawn, press.known, history_.latest().tick);
}

void InputCheck::forget() {
    presses_.clear();
    first_ticks_.clear();
    put_off_.clear();
    stepped_.clear();
    highest_stepped_.clear();
    stamp_at_jump_.clear();
    runs_.clear();
    moved_.clear();
}

std::int64_t InputCheck::count_outstanding(ClientId client) const {
    std::int64_t count = 0;
    for (const auto& [id, presses] : presses_) {
        count += std::ranges::count_if(
            presses, [&](const Press& press) { return press.client == client && is_owed(press); });
    }
    return count;
}

std::string InputCheck::outstanding(ClientId client) const {
    for (const auto& [id, presses] : presses_) {
        for (const Press& press : presses) {
            if (press.client == client && is_owed(press)) {
                return fmt::format("entity {} has not had the press in input {} of client {}",
                                   name(press.pawn), press.first_stamp, number(client));
            }
        }
    }
    return {};
}

} // namespace sim
