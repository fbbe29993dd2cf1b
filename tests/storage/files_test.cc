#include "storage/files.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <functional>

#include "base/random.h"
#include "base/thread_pool.h"
#include "storage/folder_lock.h"
#include "storage/input_file.h"
#include "storage/writers.h"
#include "support/child_process.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/full_disk.h"

namespace boxwright::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr int64_t kLimit = 1 << 24;

TEST(Path, JoinsAndSplits) {
  EXPECT_EQ(JoinPath("a/", "b"), "a/b");
  EXPECT_EQ(JoinPath("", "b"), "b");
  EXPECT_EQ(JoinPath("a", "/b"), "/b");
  EXPECT_EQ(JoinPath("a", "gs://b/c"), "gs://b/c");
  EXPECT_EQ(JoinPath("gs://b", "c"), "gs://b/c");
  EXPECT_EQ(ParentFolder("a/b/c"), "a/b");
  EXPECT_EQ(ParentFolder("c"), ".");
  EXPECT_EQ(ParentFolder("/c"), "/");
  EXPECT_EQ(BaseName("a/b.c"), "b.c");
  EXPECT_FALSE(IsUrl("a/b://c"));
  EXPECT_EQ(ParentFolder("gs://b/c/d"), "gs://b/c");
  EXPECT_EQ(ParentFolder("gs://b/c"), "gs://b");
  EXPECT_EQ(ParentFolder("gs://b"), "gs://b");
  EXPECT_EQ(NormalPath("gs://b//c/../../d"), "gs://b/d");
  EXPECT_EQ(NormalPath("../a/./b"), "../a/b");
}

TEST(Files, RefusesOtherUrlsAtEveryEntrance) {
  const std::string url = "s3://bucket/file";
  const std::vector<std::function<void()>> actions = {
      [&] { Exists(url); },      [&] { IsFolder(url); },       [&] { ListFolder(url); },
      [&] { Glob(url); },        [&] { MakeFolders(url); },    [&] { Remove(url); },
      [&] { ReadFile(url, 1); }, [&] { WriteFile(url, "x"); }, [&] { AppendWriter{url}; },
      [&] { FolderLock{url}; }};
  for (const auto& action : actions) EXPECT_THAT(ErrorText(action), HasSubstr("[unsupported-url]"));
}

TEST(Files, NamesWhyAPathCannotBeUsed) {
  const TemporaryFolder folder;
  WriteFile(folder / "file", "12345");
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(ErrorText([&] { ReadFile(folder / "absent", kLimit); }),
              AllOf(HasSubstr("[file-not-found]"), HasSubstr(folder / "absent")));
  EXPECT_THAT(ErrorText([&] { ReadFile(folder.path(), kLimit); }), HasSubstr("[not-a-file]"));
  EXPECT_THAT(ErrorText([&] { ReadFile(folder / "pipe", kLimit); }), HasSubstr("[not-a-file]"));
  EXPECT_THAT(ErrorText([&] { WriteFile(folder / "pipe", "x"); }), HasSubstr("[not-a-file]"));
  EXPECT_THAT(ErrorText([&] { WriteFile(folder / "absent/x", "x"); }), HasSubstr("[file-not-found]"));
  EXPECT_THAT(ErrorText([&] { ReadFile(folder / "file", 4); }), HasSubstr("[file-too-large]"));
  EXPECT_THAT(ErrorText([&] { MakeFolders(folder / "file"); }), HasSubstr("[not-a-folder]"));
  EXPECT_THAT(ErrorText([&] { ListFolder(folder / "file"); }), HasSubstr("[not-a-folder]"));
  EXPECT_THAT(ErrorText([&] { InputFile(folder / "file").Read(3, INT64_MAX); }),
              HasSubstr("[file-truncated]"));
  EXPECT_EQ(ReadFile(folder / "file", 5), "12345");
}

TEST(Files, GlobsInByteOrder) {
  const TemporaryFolder folder;
  MakeFolders(folder / "x/y");
  for (const char* name : {"b-1", "B-2", "a-10", ".a-3", "c[1]", "x/y/z"}) WriteFile(folder / name, "");
  EXPECT_THAT(Glob(folder / "*-?"), ElementsAre(folder / "B-2", folder / "b-1"));
  EXPECT_THAT(Glob(folder / "[ab]-*"), ElementsAre(folder / "a-10", folder / "b-1"));
  EXPECT_THAT(Glob(folder / "*/*/z"), ElementsAre(folder / "x/y/z"));
  EXPECT_THAT(Glob(folder / "c[1]"), ElementsAre(folder / "c[1]"));
  EXPECT_THAT(Glob(folder / "absent/*"), IsEmpty());
}

TEST(Files, ThreadsReadWhatWasStreamed) {
  const TemporaryFolder folder;
  Random random(1);
  std::string expected;
  AtomicWriter writer(folder / "file");
  for (int piece = 0; piece < 40; ++piece) {
    const std::string bytes(random.Below(uint64_t{1} << random.Below(21)), static_cast<char>(piece));
    writer.Write(bytes);
    expected += bytes;
  }
  EXPECT_FALSE(Exists(folder / "file"));
  writer.Commit();

  const InputFile file(folder / "file");
  ASSERT_EQ(file.size(), expected.size());
  ThreadPool(4).ParallelFor(200, [&](int64_t index, int) {
    const int64_t offset = index * file.size() / 200;
    EXPECT_TRUE(file.Read(offset, file.size() / 200) == expected.substr(offset, file.size() / 200));
  });
}

TEST(AtomicWriter, AFullDiskLeavesTheOldFileAndNothingElse) {
  const TemporaryFolder folder;
  WriteFile(folder / "file", "old");
  for (const int size : {200, 1 << 20}) {
    EXPECT_THAT(ErrorText([&] {
                  const FullDisk full(100);
                  WriteFile(folder / "file", std::string(size, 'x'));
                }),
                AllOf(HasSubstr("[disk-full]"), HasSubstr(folder / "file")));
    EXPECT_THAT(ListFolder(folder.path()), ElementsAre("file"));
    EXPECT_EQ(ReadFile(folder / "file", kLimit), "old");
  }
}

TEST(AtomicWriter, WhatAKilledProcessLeftCanBeCleared) {
  const TemporaryFolder folder;
  WriteFile(folder / ".notes.tmp", "a user's");
  {
    const ChildProcess killed([&](const auto& ready) {
      const AtomicWriter writer(folder / "file");
      ready();
      pause();
    });
  }
  EXPECT_EQ(ListFolder(folder.path()).size(), 2);
  RemoveTemporaries(folder.path());
  EXPECT_THAT(ListFolder(folder.path()), ElementsAre(".notes.tmp"));
}

TEST(AppendWriter, TakesBackAWriteThatFailsHalfWay) {
  const TemporaryFolder folder;
  AppendWriter(folder / "log").Append("one ");
  AppendWriter log(folder / "log");
  EXPECT_THAT(ErrorText([&] {
                const FullDisk full(6);
                log.Append("too long");
              }),
              HasSubstr("[disk-full]"));
  log.Append("two");
  EXPECT_EQ(ReadFile(folder / "log", kLimit), "one two");
}

TEST(FolderLock, NamesTheHolderAndIsFreedByAKill) {
  const TemporaryFolder folder;
  const auto lock = [&] { FolderLock{folder.path()}; };
  {
    const ChildProcess holder([&](const auto& ready) {
      const FolderLock held(folder.path());
      ready();
      pause();
    });
    EXPECT_THAT(ErrorText(lock), AllOf(HasSubstr("[folder-locked]"),
                                       HasSubstr("(process " + std::to_string(holder.pid()) + ")")));
  }
  EXPECT_EQ(ErrorText(lock), "");
}

}  // namespace
}  // namespace boxwright::testing
