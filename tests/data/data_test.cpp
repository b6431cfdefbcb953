#include <sys/stat.h>

#include "base/file.h"
#include "data/npy.h"
#include "data/truth.h"
#include "data/walk.h"
#include "support/support.h"

namespace ferry::data {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using test::fails;
using Names = std::vector<std::string>;
using Numbers = std::vector<std::int64_t>;
using Words = std::initializer_list<std::string_view>;

class Data : public ::testing::Test {
 protected:
  fs::path put(std::string_view name, std::string_view contents = "") {
    fs::create_directories((folder_ / name).parent_path());
    write_file(folder_ / name, bytes_of(contents));
    return folder_ / name;
  }

  void put_photos(Words names) {
    for (const std::string_view name : names) put("photos/" + std::string(name));
  }

  Labels labels(std::string_view text, int classes) {
    return read_labels(put("labels.txt", text), classes);
  }

  /// The classes, from a truth file or else from subfolders. Keeps the notes.
  Numbers truth(std::optional<std::string_view> text, const Numbering& numbering) {
    const fs::path photos = folder_ / "photos";
    const LabelledImages result = text ? read_truth_file(photos, put("truth.txt", *text), numbering)
                                       : read_class_folders(photos, numbering);
    notes_.clear();
    for (const std::string& note : result.notes) notes_ += note;
    Numbers classes;
    for (const LabelledImage& image : result.images) classes.push_back(image.label);
    return classes;
  }

  ::testing::AssertionResult refused(std::optional<std::string_view> text,
                                     const Numbering& numbering, Words words) {
    return fails([&] { truth(text, numbering); }, ErrorCode::invalid_data, words);
  }

  [[nodiscard]] bool noted(std::string_view words) const {
    return notes_.find(words) != std::string::npos;
  }

  test::TemporaryFolder folder_;
  std::string notes_;
};

TEST_F(Data, LabelsInEveryForm) {
  for (const std::string_view text : Words{
           "cat\ndog, hound\nélan",
           "\xEF\xBB\xBF cat\r\n\r\ndog, hound\r\nélan\r\n\r\n",
           "cat\rdog, hound\r\xE9lan\r",
           "\xFF\xFE"
           "c\0a\0t\0\n\0d\0o\0g\0,\0 \0h\0o\0u\0n\0d\0\n\0\xE9\0l\0a\0n\0"sv,
           "Label\ncat\n\"dog, hound\"\nélan\n",
           "My animal classes\ncat;;\ndog, hound;;\n;;\nélan;;\n",
           "Zoo\n\ncat\ndog, hound\nélan\n",
           "# made by a script\ncat\ndog, hound\nélan\n",
           "cat,\"dog, hound\",élan",
           "background\ncat\ndog, hound\nélan\n",
           "0,cat\n1,dog, hound\n2,élan\n",
           "2 élan\n0 cat\n1 dog, hound\n",
           "1:cat\n2:dog, hound\n3:élan\n",
           "1. cat\n2. dog, hound\n3. élan\n",
           "0:background\n1:cat\n2:dog, hound\n3:élan\n",
           "élan\t2\ncat\t0\ndog, hound\t1\n",
           "Zoo 2024\nindex;name\n0;cat\n1;dog, hound\n2;élan\n",
           "id,label\n0,cat\n1,dog, hound\n2,élan\n",
           "legs,class_name,index\n4,élan,2\n4,cat,0\n4,\"dog, hound\",1\n",
           "n00000001 cat\nn00000002 dog, hound\nn00000003 élan\n",
           "n00000001 1 cat\nn00000003 3 élan\nn00000002 2 dog, hound\n",
           "{0: 'cat',\n 1: 'dog, hound',\n 2: \"élan\"}",
           R"(["cat", "dog, hound", "\u00e9lan"])",
           R"(['cat', "dog, hound", 'élan'])",
           "nc: 3\nnames: [cat, 'dog, hound', élan]\n",
           "CLASSES = (\n  'cat',\n  'dog, hound',\n  'élan',\n)\n",
           "names:\n- cat\n- dog, hound\n- élan\n",
           ",class_id,name\n0,2,élan\n1,1,\"dog, hound\"\n2,0,cat\n",
           "Unnamed: 0;index;id;animal\n0;0;0;cat\n1;1;1;dog, hound\n2;2;2;élan\n",
           "index;label;animal\n0;2;élan\n1;0;cat\n2;1;dog, hound\n",
           "id;category;label\n0;pet;cat\n1;pet;dog, hound\n2;wild;élan\n",
           ";category_id;name\n0;1;cat\n1;5;dog, hound\n2;90;élan\n",
           ",0\n0,cat\n1,\"dog, hound\"\n2,élan\n",
           R"({"élan": 2, "cat": 0, "dog, hound": 1})",
           R"({"id2label": {"0": "cat", "1": "dog, hound", "2": "élan"}, "depths": [3]})",
       }) {
    EXPECT_EQ(labels(text, 3).names, (Names{"cat", "dog, hound", "élan"})) << text;
  }
}

TEST_F(Data, NumbersInLabelsStayInThem) {
  EXPECT_EQ(labels("0\n1\n2\n", 3).names, (Names{"0", "1", "2"}));
  EXPECT_EQ(labels("1 euro\n2 euro\n", 2).names, (Names{"1 euro", "2 euro"}));
  EXPECT_EQ(labels("type 0\ntype 1\n", 2).names, (Names{"type 0", "type 1"}));
  EXPECT_EQ(labels("30 km/h\n50 km/h\n", 2).names, (Names{"30 km/h", "50 km/h"}));
  EXPECT_EQ(labels("none\n1 star\n2 stars\n", 3).names, (Names{"none", "1 star", "2 stars"}));
  EXPECT_EQ(labels("background\nroad\n", 2).names, (Names{"background", "road"}));
}

TEST_F(Data, DecimalCommasStayInLabels) {
  const Names bottles = {"0,5 l", "1,5 l", "2,0 l"};
  for (const std::string_view text : Words{"0,5 l\n1,5 l\n2,0 l\n", "0;0,5 l\n1;1,5 l\n2;2,0 l\n",
                                           "1,5 l;1\n0,5 l;0\n2,0 l;2\n"}) {
    EXPECT_EQ(labels(text, 3).names, bottles) << text;
  }
  EXPECT_EQ(labels("0,5 l\n1 l\n", 2).names, (Names{"0,5 l", "1 l"}));
  EXPECT_EQ(labels("\"0,5 l\"\n\"1,0 l\"\n", 2).names, (Names{"0,5 l", "1,0 l"}));
  EXPECT_EQ(labels("id,label\n0,7\n1,7\n", 2).names, (Names{"7", "7"}));
  const Labels signs = labels("0,30 km/h\n1,50 km/h\n", 2);
  EXPECT_EQ(signs.names, (Names{"30 km/h", "50 km/h"}));
  EXPECT_NE(signs.note.find("in quotes"), std::string::npos);
}

TEST_F(Data, AClassMayBeCalledLikeAHeadingOrASeparator) {
  for (const std::string_view text :
       Words{"target\nclutter\nnoise\n", "label\ntarget\nclutter\nnoise\n",
             "target,0\nclutter,1\nnoise,2\n", "0,target\n1,clutter\n2,noise\n"}) {
    EXPECT_EQ(labels(text, 3).names, (Names{"target", "clutter", "noise"})) << text;
  }
  EXPECT_EQ(labels("display, screen\ndog, hound\n", 2).names,
            (Names{"display, screen", "dog, hound"}));
  EXPECT_EQ(labels("0,+\n1,:\n2,=\n", 3).names, (Names{"+", ":", "="}));
  EXPECT_EQ(labels("[unknown]\n[other]\n", 2).names, (Names{"[unknown]", "[other]"}));

  put_photos({"a.jpg", "b.jpg"});
  EXPECT_EQ(truth("target\nclutter\n", {2, {{"clutter", "target"}}}), (Numbers{1, 0}));
}

TEST_F(Data, TextThatIsNotUnicodeGetsANote) {
  const Labels russian =
      labels("\xEA\xEE\xF8\xEA\xE0\n\xF1\xEE\xE1\xE0\xEA\xE0\n\xEB\xE8\xF1\xE0", 3);
  EXPECT_EQ(russian.names, (Names{"кошка", "собака", "лиса"}));
  EXPECT_NE(russian.note.find("windows-1251"), std::string::npos);
  const Labels prices = labels("5 \x80\n20\xB0\ncr\xE8me\n", 3);
  EXPECT_EQ(prices.names, (Names{"5 €", "20°", "crème"}));
  EXPECT_NE(prices.note.find("windows-1252"), std::string::npos);
  EXPECT_EQ(labels("ni\xF1o\nni\xF1\x61\n", 2).names, (Names{"niño", "niña"}));
  const Labels unmarked = labels("\0c\0a\0t\0\n\0\xE9\0l\0a\0n"sv, 2);
  EXPECT_EQ(unmarked.names, (Names{"cat", "élan"}));
  EXPECT_EQ(unmarked.note, "");

  put_photos({"é.jpg"});
  EXPECT_EQ(truth("\xE9.jpg 1\n", {2}), (Numbers{1}));
  EXPECT_TRUE(noted("windows-1252"));
}

TEST_F(Data, LabelsNeverShiftSilently) {
  const auto wrong = [&](std::string_view text, Words words) {
    return fails([&] { labels(text, 3); }, ErrorCode::invalid_data, words);
  };
  EXPECT_TRUE(wrong("a\nb\nc\nd\n", {"labels.txt", "4 labels", "3 classes"}));
  EXPECT_TRUE(wrong("a\nb\n", {"2 labels", "3 classes"}));
  EXPECT_TRUE(wrong("label\na\nb\n", {"2 labels", "3 classes"}));
  EXPECT_TRUE(wrong("0,a\n1,b\n3,c\n", {"class 2 has no label"}));
  EXPECT_TRUE(wrong("0,a\n1,b\n1,c\n", {"class 1 has two labels"}));
  EXPECT_TRUE(wrong(",code,name\n0,2,c\n1,1,b\n2,0,a\n", {"\"code\"", "class_id"}));
  EXPECT_TRUE(wrong("index,id,name\n0,2,c\n1,1,b\n2,0,a\n", {"\"index\"", "\"id\""}));
  EXPECT_TRUE(wrong("id,label,class\n0,a,x\n1,b,y\n2,c,z\n", {"\"label\"", "\"class\""}));
  EXPECT_TRUE(wrong("class_id,name\n2,c\nn/a,b\n0,a\n", {"line 3", "n/a"}));
  EXPECT_TRUE(wrong("class_id,name\n0,\n1,\n2,\n", {"no names"}));
  EXPECT_TRUE(wrong("\n", {"no labels"}));
  EXPECT_TRUE(wrong(R"(["a", "b")", {"not valid JSON"}));
  EXPECT_TRUE(
      wrong("\x7F"
            "ELF\0\0\1"sv,
            {"not text"}));
  EXPECT_NE(labels("dummy\na\nb\nc\n", 3).note, "");
  EXPECT_NE(labels("1,a\n2,b\n3,c\n", 3).note, "");
}

TEST_F(Data, ImageNetsLabelFiles) {
  FERRY_SKIP_WITHOUT_DATA();
  for (const char* name : {"synset_words.txt", "imagenet_classes.txt", "imagenet_class_index.json",
                           "winml_Labels.txt", "winml_Labels.json", "imagenet_slim_labels.txt",
                           "tf_labels_1001.txt", "tf_labels_1001_indexed.txt"}) {
    for (const int background : {0, 1}) {
      const Names names = read_labels(test::data_path("labels") / name, 1000 + background).names;
      EXPECT_TRUE(names.at(background).starts_with("tench")) << name;
      EXPECT_TRUE(names.at(281 + background).starts_with("tabby")) << name;
      EXPECT_TRUE(names.at(999 + background).ends_with("tissue")) << name << names.back();
    }
  }
}

TEST_F(Data, TruthInEveryForm) {
  put_photos({"a 1.jpg", "b.PNG", "sub/ç.jpg"});
  const Numbering numbering = {3,
                               labels("n00000001 cat\nn00000002 sea lion, seal\nn00000003 ox", 3)};
  for (const std::string_view text : Words{
           "a 1.jpg 2\nb.PNG 0\nsub/ç.jpg 1\n",
           "\xEF\xBB\xBFResults\r\nfile,label\r\nç.jpg,1\r\n,\r\n\"a 1.jpg\",2.0\r\nb.png,0\r\n",
           "C:\\val\\a 1.jpg;2\nC:\\val\\b.PNG;0\nC:\\val\\sub\\\xE7.jpg;1\n",
           "./a 1.jpg\tox\n./b.PNG\tCat\n./sub/ç.jpg\tsea_lion\n",
           "a 1.jpg ox\nb.PNG cat\nç.jpg sea lion\n",
           "2 a 1.jpg\n0 b.PNG\n1 ç.jpg\n0 absent.jpg\n",
           "ImageId,PredictionString\na 1,n00000003 4 4 9 9\nb,n00000001 1 1 2 2\nç,n00000002\n",
           ",file,width,class\n0,a 1.jpg,1,2\n1,b.PNG,1,0\n2,ç.jpg,1,1\n",
           R"({"a 1.jpg": 2, "b.PNG": "0", "sub/ç.jpg": 1})",
           "A 1.JPG 2\nb.PNG 0\nC\u0327.jpg 1\n",
           "label\n2\n0\n1\n",
           "2.000000000000000000e+00\n0.000000000000000000e+00\n1.000000000000000000e+00\n",
           "n00000003\nn00000001\nn00000002\n",
           "ox\ncat\nseal\n",
       }) {
    EXPECT_EQ(truth(text, numbering), (Numbers{2, 0, 1})) << text;
  }
}

TEST_F(Data, TruthNeverShiftsSilently) {
  put_photos({"a.jpg", "b.jpg"});
  EXPECT_TRUE(refused("a.jpg 1\n\nb.jpg 2\n", {2}, {"truth.txt: line 3", "class 2", "\"-1\""}));
  EXPECT_EQ(truth("a.jpg 1\nb.jpg 2\n", {.classes = 2, .offset = -1}), (Numbers{0, 1}));
  EXPECT_TRUE(refused("a.jpg 1\nb.jpg -1\n", {2}, {"line 2", "class -1"}));
  EXPECT_EQ(truth("a.jpg 1\nb.jpg -1\n", {.classes = 2, .ignore = -1}), (Numbers{1}));
  EXPECT_TRUE(refused("a.jpg 1\nb.jpg 0\na.jpg 0\n", {2}, {"line 1 and line 3", "a.jpg"}));
  EXPECT_TRUE(refused("a.jpg 1\nb.jpg 0\nc.jpg 0.5\n", {2}, {"line 3", "0.5"}));
  EXPECT_TRUE(refused("a.jpg,\nb.jpg,1\n", {2}, {"line 1"}));
  EXPECT_TRUE(refused("1\n0\n1\n", {2}, {"3 rows", "the 2"}));
  EXPECT_TRUE(refused("x.jpg 1\ny.jpg 0\n", {2}, {"none of the images", "y.jpg"}));
  EXPECT_TRUE(refused("a.jpg crane\n", {2, {{"crane", "crane"}}}, {"line 1", "exactly one"}));
  EXPECT_TRUE(refused("file,x,y\na.jpg,0,1\n", {2}, {"several columns"}));
  EXPECT_EQ(truth("a.jpg 1\n", {2}), (Numbers{1}));
  EXPECT_TRUE(noted("no row for 1 of the images"));
  EXPECT_EQ(truth("a.jpg 1\nb.jpg 0\n", {1001}), (Numbers{1, 0}));
  EXPECT_TRUE(noted("`label_offset` = \"1\""));
}

TEST_F(Data, TruthsNamedColumnsDecide) {
  put_photos({"0.png", "1.png", "2.png"});  // So that any column of numbers seems to name them.
  const Numbering numbering = {3, {{"cat", "dog", "fox"}}};
  for (const std::string_view text : Words{
           ",file,label\n0,2.png,1\n1,0.png,2\n2,1.png,0\n",
           "Unnamed: 0,id,label\n0,2,1\n1,0,2\n2,1,0\n",
           "0,2.png,1\n1,0.png,2\n2,1.png,0\n",
           ",0,1\n0,2.png,1\n1,0.png,2\n2,1.png,0\n",
           "label,image\n1,2\n2,0\n0,1\n",
           ",animal,file\n0,dog,2.png\n1,fox,0.png\n2,cat,1.png\n",
           "file,category,label\n0.png,0,fox\n1.png,1,cat\n2.png,1,dog\n",
           "file,category,class\n0.png,0,2\n1.png,1,0\n2.png,1,1\n",
           "file,predicted_label,true_label\n0.png,cat,fox\n1.png,cat,cat\n2.png,cat,dog\n",
           "file,label,ground_truth\n0.png,0,2\n1.png,0,0\n2.png,0,1\n",
           "file,prediction,animal\n0.png,cat,fox\n1.png,cat,cat\n2.png,cat,dog\n",
           ",label\n1,0\n2,1\n0,2\n",
       }) {
    EXPECT_EQ(truth(text, numbering), (Numbers{2, 0, 1})) << text;
  }
  EXPECT_TRUE(refused("file,class,target\n0.png,0,1\n", numbering, {"\"class\"", "\"target\""}));
  EXPECT_TRUE(refused(",file\n0,1.png\n1,0.png\n", numbering, {"no column"}));
  EXPECT_TRUE(refused(",file,label\n0,a.png,1\n1,b.png,1\n", numbering, {"none of the images"}));
  EXPECT_EQ(truth("0.png,1,2\n", numbering), (Numbers{1}));
  EXPECT_TRUE(noted("column 2 is taken"));
}

TEST_F(Data, TruthUnderARowIndexIsAList) {
  put_photos({"1.png", "2.png", "3.png"});
  EXPECT_EQ(truth(",label\n0,2\n1,0\n2,0\n", {3}), (Numbers{2, 0, 0}));
}

TEST_F(Data, TruthTellsApartPathsThatEndAlike) {
  put_photos({"a/images/front.png", "b/images/front.png", "c/images/front.png"});
  EXPECT_EQ(truth("/set/b/images/front.png,0\nC/Images/front,1\na/images/front.png,2\n", {3}),
            (Numbers{2, 0, 1}));
  EXPECT_TRUE(refused("images/front.png,0\n", {3}, {"could mean"}));
  EXPECT_TRUE(
      refused("x/a/images/front.png,0\ny/a/images/front.png,1\n", {3}, {"line 1 and line 2"}));
}

TEST_F(Data, TruthTellsImagesOfOneNameApart) {
  put_photos({"cat/1.jpg", "dog/1.jpg"});
  EXPECT_EQ(truth("val/dog/1.jpg 1\nval/cat/1.jpg 0\nval/ox/1.jpg 2\n", {3}), (Numbers{0, 1}));
  EXPECT_TRUE(refused("1.jpg 0\n", {3}, {"cat/1.jpg", "dog/1.jpg"}));
}

TEST_F(Data, TruthWithoutNamesFollowsSerialNumbers) {
  put_photos({"img10.png", "img2.png", "img9.png"});
  EXPECT_EQ(truth("0\n1\n2\n", {3}), (Numbers{2, 0, 1}));
}

TEST_F(Data, ImageNetsTruthFiles) {
  FERRY_SKIP_WITHOUT_DATA();
  const auto read = [](const char* file, const Numbering& numbering) {
    const auto result =
        read_truth_file(test::data_path("photos/validation"), test::data_path(file), numbering);
    Numbers classes;
    for (const LabelledImage& image : result.images) classes.push_back(image.label);
    return classes;
  };
  const Numbers expected = read("photos/validation.txt", {1000});
  ASSERT_EQ(expected.size(), 650);
  EXPECT_EQ(expected[0], 472);
  EXPECT_EQ(read("labels/gold_deployment_modes.txt", {1000}), expected);
  for (const char* names : {"labels/synset_words.txt", "labels/imagenet_classes.txt"}) {
    const Numbering numbering = {1000, read_labels(test::data_path(names), 1000)};
    EXPECT_EQ(read("labels/gold_perpetual_demo.txt", numbering), expected);
  }
  EXPECT_TRUE(fails(
      [&] {
        read("labels/ILSVRC2012_validation_ground_truth.txt", {.classes = 1000, .offset = -1});
      },
      ErrorCode::unsupported, {"development kit"}));
}

TEST_F(Data, ClassFolders) {
  put_photos({"cat/1.jpg", "cat/deep/2.jpg", "Ox/1.jpg", ".ipynb_checkpoints/1.jpg", "loose.jpg"});
  fs::create_directory_symlink(".", folder_ / "photos/loop");
  EXPECT_EQ(truth({}, {2}), (Numbers{0, 1, 1}));
  EXPECT_TRUE(noted("left out 1"));
  EXPECT_EQ(truth({}, {.classes = 3, .offset = 1}), (Numbers{1, 2, 2}));
  EXPECT_EQ(truth({}, {3, {{"cat, tabby", "dog", "ox"}}}), (Numbers{2, 0, 0}));
  EXPECT_TRUE(refused({}, {3}, {"2 subfolders", "3 classes"}));
  EXPECT_EQ(read_labels(folder_ / "photos", 2).names, (Names{"Ox", "cat"}));
}

TEST_F(Data, NumberedClassFolders) {
  put_photos({"10/a.jpg", "2/a.jpg"});
  EXPECT_EQ(truth({}, {2}), (Numbers{0, 1}));
  EXPECT_TRUE(noted("\"10\" is before \"2\""));
  EXPECT_EQ(truth({}, {11}), (Numbers{10, 2}));
  EXPECT_TRUE(refused({}, {5}, {"\"10\"", "0 to 4"}));
}

TEST_F(Data, ClassFoldersNumberedFromOne) {
  put_photos({"1/a.jpg", "2/a.jpg"});
  EXPECT_EQ(truth({}, {.classes = 2, .offset = -1}), (Numbers{0, 1}));
}

TEST_F(Data, TruthCannotExhaustTheStack) {
  put_photos({"a.jpg"});
  const std::string nested = std::string(200'000, '[') + std::string(200'000, ']');
  EXPECT_TRUE(fails([&] { truth(R"({"a.jpg":)" + nested + "}", {2}); }, ErrorCode::limit_exceeded,
                    {"truth.txt", "64"}));
  std::string prefixes;
  for (int i = 0; i < 100'000; ++i) prefixes += "n00000000_";
  EXPECT_TRUE(refused("a.jpg " + prefixes + "cat\n", {2, {{"cat", "dog"}}}, {"line 1"}));
}

TEST_F(Data, WalkPassesOverStraysAndLoops) {
  put_photos({"b.JPG", "a/z.heic", "a/Thumbs.db", "._b.JPG", "notes.txt", "猫 1.png"});
  put("photos/no extension", "\xFF\xD8\xFF");
  put("elsewhere/c.gif");
  const fs::path root = folder_ / "photos";
  fs::create_directory_symlink("..", root / "a/up");
  fs::create_directory_symlink("..", root / "above");
  fs::create_directory_symlink("a", root / "again");
  fs::create_directory_symlink("../elsewhere", root / "link");
  fs::create_directory_symlink(".", folder_ / "elsewhere/self");
  fs::create_symlink("circle", root / "circle");
  fs::create_symlink("gone", root / "broken.jpg");
  ASSERT_EQ(::mkfifo((root / "pipe.jpg").c_str(), 0600), 0);

  Names found;
  for (const fs::path& path : list_images(root / ""))
    found.push_back(path.lexically_relative(root));
  EXPECT_EQ(found,
            (Names{"a/z.heic", "b.JPG", "broken.jpg", "link/c.gif", "no extension", "猫 1.png"}));
  EXPECT_EQ(list_images(root / "notes.txt").size(), 1);
  EXPECT_TRUE(fails([&] { list_images(root / "none"); }, ErrorCode::not_found, {"none"}));
}

TEST_F(Data, WalkListsAFolderOnlyWhenItGetsThere) {
  put_photos({"a.jpg", "c.jpg"});
  put("photos/b/1.jpg");
  FolderWalk walk(folder_ / "photos");
  const Found none = {"none"};
  EXPECT_EQ(walk.next().value_or(none).path.filename(), "a.jpg");
  fs::remove_all(folder_ / "photos/b");
  EXPECT_EQ(walk.next().value_or(none).path.filename(), "c.jpg");
  EXPECT_FALSE(walk.next());
}

TEST_F(Data, WholeNumbersAreWrittenAsSuch) {
  write_npy(folder_ / "a.npy", Numbers{2}, Numbers{7, -9});
  EXPECT_NE(read_file(folder_ / "a.npy", 1000).find("'<i8'"), std::string::npos);
  EXPECT_EQ(read_npy(folder_ / "a.npy").values[1], -9);
  EXPECT_TRUE(fails([&] { write_npy(folder_ / "a.npy", Numbers{3}, Numbers{7}); },
                    ErrorCode::invalid_argument, {"1 values", "(3)"}));
}

}  // namespace
}  // namespace ferry::data
