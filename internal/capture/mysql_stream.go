package capture

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// readAhead is how many events wait for the parser. One has about 8 KiB of rows, or one larger row.
const readAhead = 8

// dump is a connection on which the server sends its binlog. The library's own syncer is not used, since
// on closing it kills a session by its id, which after a restart of the server is somebody else's.
type dump struct {
	events chan []byte // closed after a failure
	err    error
	stop   func()
}

func (b binlog) dial(ctx context.Context) (*client.Conn, net.Conn, error) {
	config, err := b.source.MySQLConfig()
	if err != nil {
		return nil, nil, err
	}
	for secure := config.TLS; ; secure = nil {
		socket, err := (&net.Dialer{Timeout: config.Timeout}).DialContext(ctx, config.Net, config.Addr)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot connect: %w", err)
		}
		_ = socket.SetDeadline(time.Now().Add(config.Timeout)) // a socket that is closed fails next
		dialed := func(context.Context, string, string) (net.Conn, error) { return socket, nil }
		c, err := client.ConnectWithDialer(ctx, config.Net, config.Addr, config.User, config.Passwd, "", dialed, func(c *client.Conn) error {
			c.SetTLSConfig(secure)
			return nil
		})
		if err == nil {
			return c, socket, nil
		}
		if _ = socket.Close(); secure == nil || !config.AllowFallbackToPlaintext {
			return nil, nil, fmt.Errorf("cannot connect: %w", err)
		}
	}
}

func (b binlog) dump(ctx context.Context, mariaDB bool, from mark) (*dump, error) {
	c, socket, err := b.dial(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	_, err = c.Execute(fmt.Sprintf(`%s, @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4,
		@master_heartbeat_period = %d, @source_heartbeat_period = %[2]d`, patience, beatEvery.Nanoseconds()))
	if err == nil {
		c.ResetSequence()
		err = c.WritePacket(dumpCommand(mariaDB, from))
	}
	if err != nil {
		cancel()
		return nil, err
	}
	d := &dump{events: make(chan []byte, readAhead), stop: cancel}
	go func() {
		defer close(d.events)
		for d.err == nil {
			_ = socket.SetDeadline(time.Now().Add(silenceTime))
			var event []byte
			if event, d.err = readEvent(c, from); d.err == nil {
				select {
				case d.events <- event:
				case <-ctx.Done():
					d.err = ctx.Err()
				}
			}
		}
	}()
	return d, nil
}

// dumpCommand gives a server id that follows from the log's name, so the server ends that log's earlier dump.
func dumpCommand(mariaDB bool, from mark) []byte {
	var flags uint16
	if mariaDB { // its later versions give no offsets within a transaction, so no event may be left out
		flags = replication.BINLOG_SEND_ANNOTATE_ROWS_EVENT
	}
	command := []byte{4: protocol.COM_BINLOG_DUMP} // after room for the header
	command = binary.LittleEndian.AppendUint32(command, uint32(from.Offset))
	command = binary.LittleEndian.AppendUint16(command, flags)
	command = binary.LittleEndian.AppendUint32(command, crc32.ChecksumIEEE([]byte(from.Log))|1<<31)
	return append(command, from.File...)
}

func readEvent(c *client.Conn, from mark) ([]byte, error) {
	packet, err := c.ReadPacket()
	switch {
	case err != nil:
		return nil, fmt.Errorf("the connection was lost: %w", err)
	case len(packet) > replication.EventHeaderSize && packet[0] == protocol.OK_HEADER:
		return packet[1:], nil
	case len(packet) == 0 || packet[0] != protocol.ERR_HEADER:
		return nil, errors.New("the server is shutting down")
	}
	err = c.HandleErrorPacket(packet)
	switch refused, ok := errors.AsType[*protocol.MyError](err); {
	case ok && refused.Code == codeBadPosition:
		return nil, gapf("the server cannot send its binlog from %s on (%s); if it was purged, raise binlog_expire_logs_seconds", from.File, refused.Message)
	case ok && (refused.Code == codeNoPrivilege || refused.Code == codeAccessDenied):
		return nil, errSettings(grantRemedy)
	}
	return nil, err
}

// origin reads the head of the mark's file, which also proves that the user may.
func (b binlog) origin(ctx context.Context, c *mysqlSession, m mark) (string, error) {
	d, err := b.dump(ctx, c.isMariaDB(), m)
	if err != nil {
		return "", err
	}
	defer d.stop()
	for event := range d.events {
		var header replication.EventHeader
		if header.Decode(event) == nil && header.EventType == replication.FORMAT_DESCRIPTION_EVENT {
			return originOf(&header), nil
		}
	}
	return "", d.err
}

// originOf tells a file from a later one of its name, by who began it and when.
func originOf(head *replication.EventHeader) string {
	return fmt.Sprintf("%d/%d", head.ServerID, head.Timestamp)
}

// stream needs only the variables of the session, which may be closed.
func (b binlog) stream(ctx context.Context, c *mysqlSession, l *log, out *batcher, end mark) error {
	d, err := b.dump(ctx, c.isMariaDB(), out.mark)
	if err != nil {
		return err
	}
	defer d.stop()
	p := newBinlogParser(l.Tables, out, c.isMariaDB(), c.variables["lower_case_table_names"] != "0")
	out.behind = func() bool { return p.state != between || out.mark.before(end) }
	for event := range d.events {
		if err := p.parse(event); err != nil {
			return err
		}
		if !p.verified {
			continue
		}
		if err = out.beat(); err == nil && len(d.events) == 0 {
			err = out.flush()
		}
		if err != nil {
			return err
		}
	}
	return d.err
}

// before compares places in a binlog, whose files have numbers that may gain a digit.
func (m mark) before(other mark) bool {
	if m.File == other.File {
		return m.Offset < other.Offset
	}
	return len(m.File) < len(other.File) || len(m.File) == len(other.File) && m.File < other.File
}
