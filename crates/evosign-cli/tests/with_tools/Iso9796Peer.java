import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HexFormat;
import org.bouncycastle.crypto.Digest;
import org.bouncycastle.crypto.digests.*;
import org.bouncycastle.crypto.engines.RSAEngine;
import org.bouncycastle.crypto.params.RSAKeyParameters;
import org.bouncycastle.crypto.params.RSAPrivateCrtKeyParameters;
import org.bouncycastle.crypto.signers.ISO9796d2Signer;
import org.bouncycastle.crypto.util.PrivateKeyFactory;

/**
 * For each line "hash,trailer,message,signature" of the second file, prints its own signature under
 * the key in the first, then whether it accepts the one given, and what it recovers from that.
 */
class Iso9796Peer {
    public static void main(String[] arguments) throws Exception {
        String pem = Files.readString(Path.of(arguments[0])).replaceAll("-----.*-----", "");
        var secret = (RSAPrivateCrtKeyParameters) PrivateKeyFactory.createKey(Base64.getMimeDecoder().decode(pem));
        var open = new RSAKeyParameters(false, secret.getModulus(), secret.getPublicExponent());
        HexFormat hex = HexFormat.of();
        for (String line : Files.readAllLines(Path.of(arguments[1]))) {
            String[] fields = line.split(",");
            byte[] message = hex.parseHex(fields[2]);
            boolean implicit = fields[1].equals("implicit");

            var signer = new ISO9796d2Signer(new RSAEngine(), digest(fields[0]), implicit);
            signer.init(true, secret);
            signer.update(message, 0, message.length);
            byte[] own = signer.generateSignature();

            var verifier = new ISO9796d2Signer(new RSAEngine(), digest(fields[0]), implicit);
            verifier.init(false, open);
            verifier.update(message, 0, message.length);
            boolean valid = verifier.verifySignature(hex.parseHex(fields[3]));
            String recovered = valid ? hex.formatHex(verifier.getRecoveredMessage()) : "";
            System.out.println(hex.formatHex(own) + "," + valid + "," + recovered);
        }
    }

    static Digest digest(String name) {
        return switch (name) {
            case "sha224" -> new SHA224Digest();
            case "sha256" -> new SHA256Digest();
            case "sha384" -> new SHA384Digest();
            case "sha512" -> new SHA512Digest();
            case "sha512-224" -> new SHA512tDigest(224);
            case "sha512-256" -> new SHA512tDigest(256);
            default -> throw new IllegalArgumentException(name);
        };
    }
}
