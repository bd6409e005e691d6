#pragma once

// Asio under names of its own. It is all inline functions, of which the linker keeps one copy for
// the whole program. A game's Asio of another version would otherwise be mixed with this one.

// Whatever the game has chosen for its own, this copy is compiled here.
#undef ASIO_SEPARATE_COMPILATION
#undef ASIO_DYN_LINK

// NOLINTBEGIN(readability-identifier-naming): the namespace, and all that Asio declares outside it.
#define asio entangle_io
#define asio_detail_posix_thread_function entangle_io_thread_function
#define asio_execution_execute_fn entangle_io_execute_fn
#define asio_handler_alloc_helpers entangle_io_alloc_helpers
#define asio_handler_cont_helpers entangle_io_cont_helpers
#define asio_handler_invoke_helpers entangle_io_invoke_helpers
#define asio_prefer_fn entangle_io_prefer_fn
#define asio_query_fn entangle_io_query_fn
#define asio_require_concept_fn entangle_io_require_concept_fn
#define asio_require_fn entangle_io_require_fn
// NOLINTEND(readability-identifier-naming)

#include <asio/io_context.hpp>
#include <asio/ip/udp.hpp>
#include <asio/ip/v6_only.hpp>
