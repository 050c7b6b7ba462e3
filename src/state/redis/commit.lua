-- Applies conditional batches of opaque records, and appends what changed to the feed.
--
-- KEYS: records (hash), listings (sorted set), list lengths (hash), due times (sorted set), feed (stream),
--       feed position (counter).
-- ARGV: the oldest feed id to keep, '1' if every batch is an ending, then for each batch:
--   version, list that needs room, its limit,
--   count of expectations, each: key, version ('' for absent),
--   count of changes, each: key, record ('' to delete), due time ('' for none).
-- Returns one outcome a batch: 0 applied, 1 conflict, 2 full.
--
-- Redis refuses a script for want of memory only at its first write. So a batch is never cut in
-- half, and a script that begins with a deletion runs even then, which is how endings free memory.
local records, listings, lengths, due, feed, position = unpack(KEYS)
if ARGV[2] == '1' then redis.call('HDEL', records, '') end
local NO_DUE = string.rep('\0', 8)
-- The server fills in the letters of the kinds that feeds leave out.
local UNANNOUNCED = '{unannounced}'
local known, announced, outcomes, growth = {}, {}, {}, {}

local function read(key)
  if known[key] == nil then known[key] = redis.call('HGET', records, key) or '' end
  return known[key]
end

-- A record's list, and its member of `listings`: the list's name after its length, the order, the key.
local function listing(key, record)
  local length = #record < 26 and 0 or struct.unpack('>H', record, 25)
  if length == 0 then return nil, nil end
  return record:sub(27, 26 + length), record:sub(25, 26 + length) .. record:sub(17, 24) .. key
end

local function write(key, record, due_time)
  local old = read(key)
  if record == '' then redis.call('HDEL', records, key) else redis.call('HSET', records, key, record) end
  known[key] = record
  local old_list, old_member = listing(key, old)
  local list, member = listing(key, record)
  if old_member ~= member then
    if old_member then
      redis.call('ZREM', listings, old_member)
      growth[old_list] = (growth[old_list] or 0) - 1
    end
    if member then
      redis.call('ZADD', listings, 0, member)
      growth[list] = (growth[list] or 0) + 1
    end
  end
  if due_time ~= '' then
    redis.call('ZADD', due, due_time, key)
  elseif old ~= '' and old:sub(9, 16) ~= NO_DUE then
    redis.call('ZREM', due, key)
  end
  if not UNANNOUNCED:find(key:sub(1, 1), 1, true) then
    announced[#announced + 1] = struct.pack('>HI4', #key, #record) .. key .. record
  end
end

local stored_lengths = {}
local function length(list)
  stored_lengths[list] = stored_lengths[list] or tonumber(redis.call('HGET', lengths, list) or 0)
  return stored_lengths[list] + (growth[list] or 0)
end

local at = 3
while at <= #ARGV do
  local version, list, limit = ARGV[at], ARGV[at + 1], tonumber(ARGV[at + 2])
  local first_expected = at + 4
  local first_change = first_expected + 2 * tonumber(ARGV[at + 3]) + 1
  at = first_change + 3 * tonumber(ARGV[first_change - 1])

  local outcome = 0
  for index = first_expected, first_change - 2, 2 do
    if read(ARGV[index]):sub(1, 8) ~= ARGV[index + 1] then outcome = 1 break end
  end
  if outcome == 1 then
    for index = first_change, at - 1, 3 do
      if read(ARGV[index]):sub(1, 8) == version then outcome = 0 break end
    end
  elseif list ~= '' and length(list) >= limit then
    outcome = 2
  else
    for index = first_change, at - 1, 3 do write(ARGV[index], ARGV[index + 1], ARGV[index + 2]) end
  end
  outcomes[#outcomes + 1] = outcome
end

for list, change in pairs(growth) do
  if change ~= 0 and redis.call('HINCRBY', lengths, list, change) == 0 then redis.call('HDEL', lengths, list) end
end
if #announced > 0 then
  redis.call('XADD', feed, 'MINID', '~', ARGV[1], '*', redis.call('INCR', position), table.concat(announced))
end
return outcomes
