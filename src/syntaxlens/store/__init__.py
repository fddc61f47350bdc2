"""Files on disk: the resumable job folder, shards and matrices."""
