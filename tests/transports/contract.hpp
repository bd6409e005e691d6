#pragma once

#include "transports/recorder.hpp"

#include <gmock/gmock.h>

#include <memory>

namespace entangle::test {

/// A server and a maker of its clients.
struct Network {
    virtual ~Network() = default;
    virtual Transport& server() = 0;
    virtual Transport& add_client() = 0;
    /// Returns once any threads of the transport have done all that they were given.
    virtual void await_threads() {}
};

using NetworkMaker = std::unique_ptr<Network> (*)();

template <typename Kind>
std::unique_ptr<Network> make_network() {
    return std::make_unique<Kind>();
}

/// What every transport promises. Each kind instantiates it with a `NetworkMaker`.
class Contract : public ::testing::TestWithParam<NetworkMaker> {
protected:
    /// Polls all ends for long enough that everything sent has arrived.
    void catch_up();
    void connect_both();

    std::unique_ptr<Network> network = GetParam()();
    Transport& server = network->server();
    Transport& client = network->add_client();
    Transport& other = network->add_client();
    Recorder at_server;
    Recorder at_client;
    Recorder at_other;
    Time now{};
};

} // namespace entangle::test
