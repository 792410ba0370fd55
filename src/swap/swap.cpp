#include "swap/swap.h"

#include "base/error.h"

namespace ainic {

namespace {

void refuse_sealed_image(const std::string& image) {
  const auto launcher = launcher_of_sealed_image(image);
  if (!launcher) return;
  throw Error(ErrorKind::refused, image + " is one sealed file system, which cannot take a layer")
      .hint("put the provider in place at launch with `" +
            shell_command({"ainic", "inject", image, "--format", *launcher}) +
            (launcher == "enroot" ? " --install" : "") + "`, or swap the image that it was made from and import that");
}

}  // namespace

Report swap_bundle(const SwapRequest& request, const HostFacts& host) {
  refuse_sealed_image(request.image);
  if (request.in_place) return swap_in_place(request, host);
  if (!request.build_context.empty()) return swap_as_build_context(request, host);
  return swap_as_layer(request, host);
}

}  // namespace ainic
