#include "place/rewrite.h"

#include "graph/passes.h"
#include "place/passes.h"
#include "place/placement.h"

namespace ferry::place {

Graph prepare_for_device(const Graph& graph) {
  Attempts attempts;
  for (;;) {
    Graph result = graph;
    if (graph.edition > Edition::first) {
      attempts.made.clear();
      for (const auto pass : {move_to_feature_maps, recognise_selections, tabulate_activations,
                              respell_pools_and_gates, skip_unread_pixels}) {
        Editor editor(std::move(result), attempts);
        pass(editor);
        result = std::move(editor).finish();
      }
    }
    place_nodes(result);

    // Each round undoes what ended on the host, which may strand a little more there.
    const std::size_t declined = attempts.declined.size();
    for (const Node& node : result.nodes) {
      const auto made = attempts.made.find(node.name);
      if (node.placement == Placement::device || made == attempts.made.end()) continue;
      attempts.declined.insert(made->second.begin(), made->second.end());
    }
    if (attempts.declined.size() == declined) return result;
  }
}

}  // namespace ferry::place
