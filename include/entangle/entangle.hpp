#pragma once

// All that a game needs, apart from a transport such as <entangle/udp.hpp>.

#include <entangle/client.hpp>
#include <entangle/server.hpp>
