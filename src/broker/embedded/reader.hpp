#pragma once

#include <memory>

#include "broker/backend.hpp"
#include "broker/embedded/store.hpp"
#include "broker/embedded/watcher.hpp"

namespace layby::broker::embedded {

/// Open transactions are never visible in this broker, so both isolation levels behave alike.
std::unique_ptr<Reader> make_reader(Store& store, Watcher& watcher);

}  // namespace layby::broker::embedded
