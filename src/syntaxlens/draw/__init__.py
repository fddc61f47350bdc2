"""Pages, tables, charts and tree pictures, for any job."""
