"""A small fine-tuning job, made from the ImageNet photos of the test data set."""

import shutil
from pathlib import Path

# By ImageNet's class numbers.
CLASSES = {
    "bird": [*range(7, 25), *range(80, 101), *range(127, 147)],
    "dog": [*range(151, 269)],
    "insect or spider": [*range(70, 78), *range(300, 327)],
    "reptile": [*range(33, 69)],
}


def sort_photos(data: Path) -> None:
    """Fills photos/train and photos/test with class folders, and copies a dog to new.jpg."""
    synsets = [line.split()[0] for line in (data / "labels/synset_words.txt").open()]
    training = {
        photo: synsets.index(photo.name.split("_")[0])
        for photo in (data / "photos/calibration").iterdir()
    }
    testing = {
        data / "photos/validation" / name: int(number)
        for name, number in map(str.split, (data / "photos/validation.txt").open())
    }
    for part, photos in (("train", training), ("test", testing)):
        for name, numbers in CLASSES.items():
            folder = Path("photos", part, name)
            folder.mkdir(parents=True)
            for photo in (photo for photo, number in photos.items() if number in numbers):
                shutil.copyfile(photo, folder / photo.name)
    shutil.copyfile(min(Path("photos/test/dog").iterdir()), "new.jpg")
