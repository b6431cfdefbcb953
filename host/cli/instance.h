#pragma once

#include "cli/running.h"
#include "server/instance.h"

namespace ferry::cli {

/// An open model as the server sees it.
server::Instance instance_of(const SessionPointer& session);

}  // namespace ferry::cli
