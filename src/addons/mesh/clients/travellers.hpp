#pragma once

#include "addons/mesh/clients/absent_owners.hpp"
#include "addons/mesh/clients/client_relay.hpp"
#include "addons/mesh/clients/kicks.hpp"
#include "addons/mesh/clients/redirects.hpp"
#include "addons/mesh/clients/visitors.hpp"

namespace entangle::mesh {

/// Takes each session through its stages: visitor, resident, and leaver.
class Travellers {
public:
    Travellers(const Context& context, Links& links, ClientRelay& relay, const Forwards& forwards)
        : residents{context, forwards},
          redirects{context, links, residents, relay},
          absent_owners{context, links},
          kicks{context, links},
          context_{context},
          relay_{&relay},
          visitors_{context, links} {}

    // As `SessionTable::Listener`'s.
    void joined(ClientId client);
    Result<> accepted(Session& session, protocol::InputPacket& inputs);
    void left(const Session& session);
    std::optional<std::string> locate(const protocol::Join& join);

    void take(RunId from, const Expect& expect);
    Passage depart(ClientId client);
    /// This server steps the client's entities from `first_tick` on.
    void arrive(const Passage& passage, Tick first_tick);
    /// After a survey: lets the clients that stay here be synced.
    void release_syncs();
    void update();

    Residents residents;
    Redirects redirects;
    AbsentOwners absent_owners;
    Kicks kicks;

private:
    /// Gives the client a fresh session, which its pass admits it to.
    void await(const ClientRecord& record, Tick first_tick);
    void receive(Session& session, const Delivery& delivery);

    Context context_;
    ClientRelay* relay_;
    Visitors visitors_;
};

} // namespace entangle::mesh
