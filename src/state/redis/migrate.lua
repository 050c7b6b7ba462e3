-- Takes a namespace from format 1 to format 2, which has one set of due times where that had two.
--
-- KEYS: format, feed position, records, due times, the second set of due times.
-- ARGV: the feed position at which the namespace was last seen.
-- Returns the format. It stays 1 if the position has moved, as some node of that format is then running.
local format, position, records, due, second_due = unpack(KEYS)
if redis.call('GET', format) == '1' and (redis.call('GET', position) or '') == ARGV[1] then
  -- After a deletion, even a Redis that is full runs the rest.
  redis.call('HDEL', records, '')
  redis.call('ZUNIONSTORE', due, 2, due, second_due, 'AGGREGATE', 'MAX')
  redis.call('DEL', second_due)
  redis.call('SET', format, '2')
end
return redis.call('GET', format)
