#pragma once

namespace layby::cli {

/// The libraries bundled with an installed layby have the build machine's paths compiled in. This sets the environment
/// variables that redirect them to the installation and to the system's CA certificates, unless the user has set them.
/// Does nothing without a bundle. Call it before any thread starts.
void relocate_bundled_libraries();

}  // namespace layby::cli
