#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "overlay/overlay.h"

// What the kernel says about the cards in this machine. None of it needs XRT's libraries, so it is
// quick, and it still works when they are the trouble.

namespace ferry::device {

/// A card that the xocl driver has taken.
struct CardInfo {
  int number = 0;       // The N of "xrt:N".
  std::string address;  // On PCIe. Empty for the card that Vitis simulates in hw_emu.
  std::string platform;
  std::vector<std::string> interfaces;  // UUIDs. Shells from before 2019.2 have none.
  bool ready = false;
  std::filesystem::path node;  // Under /dev/dri; empty if the driver made none.

  /// Such as "card 0 (0000:65:00.1, xilinx_u250_gen3x16_xdma_shell_4_1)".
  [[nodiscard]] std::string title() const;
};

/// By address. As XRT does, it leaves out those whose device node is missing: a container sees all
/// of its host's cards in sysfs, but has nodes only for its own.
std::vector<CardInfo> find_cards();

/// The ones that find_cards() leaves out. They have no number.
std::vector<CardInfo> find_hidden_cards();

/// The addresses of Alveo cards of which no function has the driver.
std::vector<std::string> find_cards_without_driver();

/// Throws device_unavailable, saying why one of find_hidden_cards() is so.
[[noreturn]] void fail_hidden(const CardInfo& card);

/// Throws device_unavailable, saying why there are none: no card, no driver, or no node.
[[noreturn]] void fail_no_cards();

/// Throws device_unavailable unless the card is ready, open to this user, and has its whole shell.
void check_card(const CardInfo& card);

/// What the driver says of a card now. Not every shell has every sensor.
struct Sensors {
  std::vector<std::int64_t> clocks_mhz;  // As counted on the card: ap_clk, ap_clk_2, the shell's.
  std::optional<std::int64_t> celsius;   // Of the FPGA.
  std::optional<double> watts;           // Of the whole board.
};

Sensors read_sensors(const CardInfo& card);

/// Throws device_unavailable, giving both sides, unless the overlay can be loaded into the card.
void check_fit(const overlay::Overlay& overlay, const CardInfo& card);

/// The fastest overlay on the search path that fits the card. Throws device_unavailable.
overlay::Overlay overlay_for(const CardInfo& card);

}  // namespace ferry::device
