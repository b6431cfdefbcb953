#include <ferry/ferry.h>

#include <iostream>

int main(int argc, char** argv) try {
  const ferry::Detector detector(argc > 2 ? argv[2] : "detr-resnet-50");
  for (const ferry::Detection& found : detector.detect(argc > 1 ? argv[1] : "street.jpg")) {
    for (const float edge : found.box) std::cout << edge << ' ';
    std::cout << found.score << ' ' << found.label << '\n';
  }
} catch (const ferry::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
