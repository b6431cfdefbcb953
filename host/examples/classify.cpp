#include <ferry/ferry.h>

#include <iostream>

int main(int argc, char** argv) try {
  const ferry::Classifier classifier(argc > 2 ? argv[2] : "resnet50");
  for (const ferry::Prediction& best : classifier.classify(argc > 1 ? argv[1] : "cat.jpg")) {
    std::cout << best.score << ' ' << best.label << '\n';
  }
} catch (const ferry::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
