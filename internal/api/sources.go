package api

// SourceColumn is the first field of each row of a query: the name of the source that gave it.
const SourceColumn = "_source"
